// Prints the buffers of one kernel, and its loads and stores.

#ifndef GRAFT_BACKENDS_PRINTER_MEMORY_PRINTER_H_
#define GRAFT_BACKENDS_PRINTER_MEMORY_PRINTER_H_

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graft/backends/printer/code_writer.h"
#include "graft/backends/printer/dialect.h"
#include "graft/backends/printer/index_printer.h"
#include "graft/ir/op.h"

namespace graft {

class MemoryPrinter {
 public:
  struct Parameter {
    Value root;
    std::string type;  // As in "const f32*".
    std::string name;
    bool is_written = false;
  };

  MemoryPrinter(const Op& kernel, const Dialect& dialect, CodeWriter& code,
                IndexPrinter& indices);

  // The outside buffers that were accessed, none of which overlap unless both
  // are only read.
  const std::vector<Parameter>& parameters() const { return parameters_; }

  // Of the arrays that each thread has to itself.
  int64_t private_bytes() const { return private_bytes_; }

  void Alloc(const Op& op);
  // Prints `declaration = ...;`.
  void Load(const Op& op, absl::string_view declaration);
  // The expression for a load that has offsets.
  std::string Gather(const Op& op, absl::string_view offsets);
  void Store(const Op& op, const std::string& value);
  // The thread's own element of a register buffer.
  std::string OwnElement(Value buffer);
  // Ends the kernel.
  void Finish();

 private:
  struct Memory {
    std::string pointer;
    ElementType element;
    absl::string_view space;  // The prelude's name for it.
    bool is_register = false;
  };
  struct Access;
  struct Contiguous;

  Value RootOf(Value buffer);
  Memory MemoryOf(Value buffer);
  Access AccessOf(const Op& op, Value buffer);
  std::string LoadScalar(const Access& access);
  std::string LoadContiguous(const Access& access, const Contiguous& run);
  void StoreScalar(const Access& access, absl::string_view value);
  void StoreContiguous(const Access& access, const Contiguous& run,
                       const std::string& vector, const Index& streaming);

  const Dialect* dialect_;
  CodeWriter* code_;
  IndexPrinter* indices_;
  absl::flat_hash_map<std::string, Value> globals_;
  absl::flat_hash_set<Value> written_;
  absl::flat_hash_map<Value, Memory> roots_;
  std::vector<Parameter> parameters_;
  int64_t private_bytes_ = 0;
  bool has_streamed_ = false;
};

}  // namespace graft

#endif  // GRAFT_BACKENDS_PRINTER_MEMORY_PRINTER_H_
