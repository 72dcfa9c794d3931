#include "tools/command/explain.h"

#include <utility>
#include <vector>

#include "graft/backends/emit.h"
#include "graft/ir/status.h"
#include "tools/check/test_inputs.h"
#include "tools/command/io.h"
#include "tools/command/profile.h"
#include "tools/command/progress.h"
#include "tools/explain/page.h"

namespace graft::command {
namespace {

// Sets the sizes of a page that has no inputs, and says where they are from.
std::string ChooseSizes(const Signature& signature, Bindings& symbols) {
  constexpr int64_t kAssumedSize = 1024;
  if (const auto defaults = GatherInputs(signature, {}); defaults.ok()) {
    if (const auto sizes = signature.Bind(ViewsOf(*defaults)); sizes.ok()) {
      symbols = sizes->symbols;
      return "of the default inputs";
    }
  }
  for (const Port& input : signature.inputs) {
    const Shape& shape = input.type.shape;
    if (!shape.is_ranked()) symbols[shape.unranked_name()] = kAssumedSize;
    for (const Index& size : shape.dims()) {
      size.ForEachName(
          [&](const AtomPtr& atom) { symbols[atom->name] = kAssumedSize; });
    }
  }
  const auto allowed = SizesNear(signature, kAssumedSize);
  if (!allowed) return "assumed, though the program requires others; see --dim";
  for (const DimArgument& dim : *allowed) symbols[dim.name] = dim.sizes[0];
  return "assumed; see --dim";
}

}  // namespace

absl::Status Explain(const ExplainArguments& arguments) {
  std::string source;
  GRAFT_ASSIGN_OR_RETURN(CompiledFile program,
                         LoadWithCode(arguments.file, &source));
  const Signature signature = Signature::Of(program.graph.main());
  explain::PageHeading heading = {arguments.file, source, "of the inputs"};
  explain::Recording recording = {.keeps_stages = true};
  if (arguments.inputs.random || !arguments.inputs.files.empty()) {
    GRAFT_ASSIGN_OR_RETURN(const std::vector<Tensor> inputs,
                           GatherInputs(signature, arguments.inputs));
    const Progress progress("compiling and timing " + arguments.file);
    GRAFT_RETURN_IF_ERROR(RecordCalls(std::move(program.graph), inputs,
                                      arguments.compile, 0, recording));
  } else {
    heading.sizes_from = ChooseSizes(signature, recording.symbols);
    const Progress progress("compiling " + arguments.file);
    GRAFT_RETURN_IF_ERROR(Emit(std::move(program.graph),
                               {.target = arguments.compile.backend,
                                .pipeline = RecordingPipeline(recording)})
                              .status());
  }
  return Print(PrintPage(heading, recording), arguments.output);
}

}  // namespace graft::command
