#include "tools/check/test_inputs.h"

#include <algorithm>
#include <optional>
#include <string>

#include "graft/ir/status.h"
#include "tools/command/random_inputs.h"

namespace graft::command {
namespace {

constexpr int64_t kLargestSizeTried = 4096;

std::vector<std::string> SymbolsOf(const Signature& signature) {
  std::vector<std::string> symbols;
  for (const Port& port : signature.inputs) {
    for (const Index& dim : port.type.dims()) {
      dim.ForEachName([&](const AtomPtr& atom) {
        if (!std::count(symbols.begin(), symbols.end(), atom->name)) {
          symbols.push_back(atom->name);
        }
      });
    }
  }
  return symbols;
}

// Tries sizes for one symbol after another, and backtracks where a requirement
// on those so far fails.
class SizeSearch {
 public:
  explicit SizeSearch(const Signature& signature)
      : signature_(signature), symbols_(SymbolsOf(signature)) {}

  // Prefers `spread` different sizes from `least` up, for the symbols in turn.
  std::optional<std::vector<DimArgument>> Run(int64_t least, int spread) {
    sizes_.clear();
    std::vector<int64_t> tries(symbols_.size());
    size_t next = 0;
    for (int budget = 200'000; next < symbols_.size(); --budget) {
      if (budget == 0 || tries[0] > kLargestSizeTried) return std::nullopt;
      if (tries[next] > (next == 0 ? kLargestSizeTried : 4 * least + 64)) {
        sizes_.erase(symbols_[next]);
        tries[next--] = 0;
        continue;
      }
      sizes_[symbols_[next]] = Candidate(least + next % spread, tries[next]);
      ++tries[next];
      if (IsConsistent()) ++next;
    }
    std::vector<DimArgument> dims;
    dims.reserve(symbols_.size());
    for (const std::string& name : symbols_) {
      dims.push_back({name, {sizes_[name]}});
    }
    return dims;
  }

 private:
  // first, then down to 1, then on up from first.
  static int64_t Candidate(int64_t first, int64_t attempt) {
    return attempt < first ? first - attempt : attempt + 1;
  }

  bool IsConsistent() const {
    const std::vector<Requirement>& all = signature_.requirements;
    return std::all_of(all.begin(), all.end(), [&](const Requirement& fact) {
      const std::optional<int64_t> a = fact.a.Evaluate(sizes_);
      const std::optional<int64_t> b = fact.b.Evaluate(sizes_);
      return !a || !b || (fact.kind == Requirement::kAtMost ? a <= b : a == b);
    });
  }

  const Signature& signature_;
  const std::vector<std::string> symbols_;
  Bindings sizes_;
};

absl::StatusOr<std::vector<Tensor>> InputsOfSize(const Signature& signature,
                                                 int64_t size) {
  std::optional<std::vector<DimArgument>> dims =
      SizeSearch(signature).Run(size, /*spread=*/3);
  if (!dims) return Invalid("found no sizes that meet the requirements");
  const std::vector<Port>& ports = signature.inputs;
  std::vector<std::optional<Tensor>> given(ports.size());
  for (size_t i = 0; i < dims->size() && ports[i].type.is_scalar() &&
                     IsInteger(ports[i].type.element);
       ++i) {
    given[i] =
        Tensor::IntegerScalar(ports[i].type.element, (*dims)[i].sizes[0]);
  }
  for (const Port& port : ports) {
    if (!port.type.shape.is_ranked()) dims->push_back({port.name, {2, size}});
  }
  GRAFT_ASSIGN_OR_RETURN(std::vector<Tensor> inputs,
                         FillAtRandom(signature, given, *dims, size));
  // Small integers are often indices in range, and floats need both signs.
  for (size_t i = 0; i < inputs.size(); ++i) {
    Tensor& input = inputs[i];
    for (int64_t k = 0; !given[i] && k < input.size(); ++k) {
      if (IsInteger(input.element())) {
        input.SetInteger(k, input.GetInteger(k) % (size + 2));
      } else if (input.element() != ElementType::kBool) {
        input.SetReal(k, 4 * input.GetReal(k) - 1.5, input.GetImag(k));
      }
    }
  }
  return inputs;
}

}  // namespace

std::optional<std::vector<DimArgument>> SizesNear(const Signature& signature,
                                                  int64_t size) {
  // A search among smaller sizes backtracks further before it gives up.
  for (; size > 0; size /= 16) {
    if (auto dims = SizeSearch(signature).Run(size, /*spread=*/1)) return dims;
  }
  return std::nullopt;
}

absl::StatusOr<std::vector<std::vector<Tensor>>> MakeUpInputs(
    const Signature& signature) {
  const auto same_shape = [](const Tensor& a, const Tensor& b) {
    return a.dims() == b.dims();
  };
  GRAFT_ASSIGN_OR_RETURN(const auto first, InputsOfSize(signature, 5));
  std::vector<Tensor> second;
  for (const int64_t size : {18, 67, 260}) {
    GRAFT_ASSIGN_OR_RETURN(second, InputsOfSize(signature, size));
    if (!std::equal(first.begin(), first.end(), second.begin(), same_shape)) {
      break;
    }
  }
  return std::vector{first, second};
}

}  // namespace graft::command
