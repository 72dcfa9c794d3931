// Where JSON graphs say more than the op table, or say it differently. The
// reader, the writer and the schema all follow this.

#ifndef GRAFT_IR_FORMATS_JSON_VOCABULARY_H_
#define GRAFT_IR_FORMATS_JSON_VOCABULARY_H_

#include <array>
#include <vector>

#include "absl/strings/string_view.h"
#include "graft/ir/op_table.h"

namespace graft::formats {

inline constexpr int kJsonVersion = 1;

inline constexpr std::array<absl::string_view, 4> kReductionShorthands = {
    "sum", "max", "min", "mean"};
// NumPy's product of vectors, matrices and batches of them.
inline constexpr absl::string_view kMatMulShorthand = "matmul";
std::vector<absl::string_view> AllShorthands();

// The name of the op that stands for the combining region of a reduce or loop.
AttributeSpec CombinerAttribute();
// Of the shorthands, and of a reduce with a named combiner.
std::vector<AttributeSpec> ReductionAttributes(bool with_combiner);

// A loop has `dimensions`, a list of objects, in place of the table's lists of
// variables, steps, iterators and tags.
inline constexpr absl::string_view kLoopDimensions = "dimensions";
std::vector<AttributeSpec> DimensionAttributes(const OpInfo& loop);

// The keys of a node's "attrs", but for a loop's dimensions.
std::vector<AttributeSpec> NodeAttributes(const OpInfo& info);

}  // namespace graft::formats

#endif  // GRAFT_IR_FORMATS_JSON_VOCABULARY_H_
