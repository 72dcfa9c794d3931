#include "graft/rewrite/loop_cloning.h"

#include <utility>

namespace graft {
namespace {

std::vector<Value> Join(absl::Span<const Value> first,
                        absl::Span<const Value> second) {
  std::vector<Value> joined(first.begin(), first.end());
  joined.insert(joined.end(), second.begin(), second.end());
  return joined;
}

}  // namespace

void CloneWithDims(const Op& loop, std::vector<LoopDim> dims, Cloner& cloner,
                   absl::FunctionRef<std::vector<Value>()> body) {
  const LoopView view(loop);
  LoopSpec spec = {.dims = std::move(dims),
                   .initial_values = cloner(view.initial_values())};
  if (const Block* combiner = view.combiner()) {
    spec.combiner = [&cloner, combiner](absl::Span<const Value> pairs) {
      return cloner.Inline(*combiner, pairs);
    };
  }
  cloner.Map(loop.results(),
             cloner.builder().Loop(spec, [&](absl::Span<const Value> carried) {
               cloner.Map(absl::MakeConstSpan(view.body().arguments())
                              .subspan(view.buffers().size()),
                          carried);
               return body();
             }));
}

std::vector<Value> CloneIteration(const LoopView& loop,
                                  absl::Span<const Value> accumulators,
                                  Cloner& cloner) {
  const std::vector<Value> buffers = cloner(loop.buffers());
  if (!loop.combiner())
    return cloner.Inline(loop.body(), Join(buffers, accumulators));
  const std::vector<Value> contributions = cloner.Inline(loop.body(), buffers);
  return cloner.Inline(*loop.combiner(), Join(accumulators, contributions));
}

}  // namespace graft
