#include "graft/rewrite/testing/equivalence.h"

#include <cmath>
#include <cstdint>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "graft/ir/interpreter/interpreter.h"
#include "graft/ir/sample_tensors.h"
#include "graft/ir/signature.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

using Dims = std::vector<int64_t>;
using Random = std::mt19937_64;

// The first few trials give every symbol, and every unranked input, one choice.
constexpr int kUniformTrials = 5;
constexpr int64_t kMaxInputBytes = 1 << 26;

// Integers saturate, so the infinities also give their limits.
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
// Chance would keep some of these from a scalar input.
constexpr double kExtremes[] = {kNan, kInfinity, -kInfinity, 0.0, -0.0};

template <typename T>
T Choose(const std::vector<T>& choices, int trial, Random& random) {
  return choices[(trial < kUniformTrials ? trial : random()) % choices.size()];
}

void SetShape(const std::string& name, const Dims& dims, Sizes& sizes) {
  sizes.unranked_shapes[name] = dims;
  sizes.symbols[name] = Shape::Static(dims).NumElements().constant();
}

// Makes the fact true, where that takes only a change to one symbol or shape.
void Satisfy(const Requirement& fact, Sizes& sizes) {
  if (fact.kind == Requirement::kSameShape) {
    const bool swap = fact.second.is_ranked();
    const absl::StatusOr<Dims> dims =
        sizes.DimsOf(swap ? fact.second : fact.first);
    if (!dims.ok()) return;
    SetShape((swap ? fact.first : fact.second).unranked_name(), *dims, sizes);
    return;
  }
  const bool swap = fact.kind == Requirement::kEqual && !fact.b.AsAtom();
  const Atom* symbol = (swap ? fact.a : fact.b).AsAtom();
  const std::optional<int64_t> value =
      (swap ? fact.b : fact.a).Evaluate(sizes.symbols);
  if (!symbol || !value || *value < 0) return;
  int64_t& size = sizes.symbols[symbol->name];
  if (fact.kind == Requirement::kEqual || size < *value) size = *value;
}

Sizes ChooseSizes(const Function& function, int trial, Random& random) {
  Sizes sizes;
  for (Value input : function.inputs()) {
    if (!input.shape().is_ranked()) {
      SetShape(input.shape().unranked_name(),
               Choose<Dims>({{2, 3}, {}, {2, 0}, {5}, {2, 1, 3, 2}, {3, 2}},
                            trial, random),
               sizes);
    }
    for (const Index& dim : input.dims()) {
      if (!dim.AsAtom()) continue;
      sizes.symbols[dim.AsAtom()->name] =
          Choose<int64_t>({3, 0, 1, 2, 9, 4, 5}, trial, random);
    }
  }
  // The other trials may break the requirements, to see that they are kept.
  if (trial < kUniformTrials || trial % 2 == 0) {
    for (size_t i = 0; i < function.requirements().size(); ++i) {
      for (const Requirement& fact : function.requirements()) {
        Satisfy(fact, sizes);
      }
    }
  }
  return sizes;
}

absl::StatusOr<Dims> DimsOf(Value input, const Sizes& sizes) {
  GRAFT_ASSIGN_OR_RETURN(Dims dims, sizes.DimsOf(input.shape()));
  GRAFT_ASSIGN_OR_RETURN(const int64_t bytes,
                         CheckedBytes(input.element(), dims));
  if (bytes <= kMaxInputBytes) return dims;
  return Invalid("the input '", input.name(),
                 "' is too large to interpret; give it symbolic sizes");
}

void MixInSpecialValues(Tensor& tensor, Random& random) {
  constexpr double kMagnitudes[] = {0,       0,    kInfinity, kInfinity, kNan,
                                    1,       200,  2049,      65504,     3e38,
                                    1.7e308, 6e-8, 2e-45,     5e-324};
  const auto special = [&] {
    const double magnitude = kMagnitudes[random() % std::size(kMagnitudes)];
    return random() % 2 == 0 ? magnitude : -magnitude;
  };
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (random() % 4 == 0) continue;
    const double real = special();
    tensor.SetReal(i, real, special());
  }
}

Tensor ChooseData(ElementType element, const Dims& dims, int call,
                  const EquivalenceOptions& options, Random& random) {
  if (!options.inputs) {
    Tensor tensor = RandomTensor(element, dims, random(), -2, 2);
    if (call > 0) MixInSpecialValues(tensor, random);
    return tensor;
  }
  const auto [low, high] = *options.inputs;
  if (!IsInteger(element)) {
    return RandomTensor(element, dims, random(), low, high);
  }
  const Tensor reals =
      RandomTensor(ElementType::kF64, dims, random(), low, high);
  Tensor tensor = *Tensor::Allocate(element, dims);
  for (int64_t i = 0; i < tensor.size(); ++i) {
    tensor.SetReal(i, std::floor(reals.GetReal(i)));
  }
  return tensor;
}

// Over as many turns as there are extremes, each element takes each of them.
Tensor ExtremeData(ElementType element, const Dims& dims, size_t turn) {
  Tensor tensor = *Tensor::Allocate(element, dims);
  for (int64_t i = 0; i < tensor.size(); ++i) {
    tensor.SetReal(i, kExtremes[(turn + i) % std::size(kExtremes)],
                   kExtremes[turn % std::size(kExtremes)]);
  }
  return tensor;
}

// After the first trial, a key, and a counter that is about to carry.
GlobalValues ChooseRngState(int trial, Random& random) {
  if (trial == 0) return {};
  const absl::int128 counter = (absl::int128(1) << (32 * (trial % 4))) - 2;
  return {{std::string(kRngStateName),
           Tensor::IntegerScalar(ElementType::kI128, counter)},
          {std::string(kRngSeedName),
           Tensor::IntegerScalar(ElementType::kU64, random())}};
}

class Comparison {
 public:
  Comparison(const Module& before, const Module& after,
             const EquivalenceOptions& options)
      : before_(before), after_(after), options_(options) {}

  absl::Status Run() {
    for (int trial = 0; trial < options_.trials; ++trial) {
      const Sizes sizes = ChooseSizes(before_.main(), trial, random_);
      old_globals_ = ChooseRngState(trial, random_);
      for (const Global& own : before_.globals()) old_globals_.erase(own.name);
      new_globals_.clear();
      for (const auto& [name, value] : old_globals_) {
        new_globals_[name] = *Tensor::CopyOf(value.view());
      }
      const bool tries_extremes = trial == 0 && !options_.inputs;
      const int calls = 2 + (tries_extremes ? int{std::size(kExtremes)} : 0);
      for (int call = 0; call < calls; ++call) {
        std::vector<Tensor> inputs;
        std::string types;
        for (Value input : before_.main().inputs()) {
          GRAFT_ASSIGN_OR_RETURN(const Dims dims, DimsOf(input, sizes));
          inputs.push_back(
              call < 2
                  ? ChooseData(input.element(), dims, call, options_, random_)
                  : ExtremeData(input.element(), dims, call + inputs.size()));
          absl::StrAppend(&types, " ", inputs.back().type().ToString());
        }
        const absl::Status same = Call(inputs);
        if (same.ok()) continue;
        return Invalid(same.message(), " (trial ", trial, ", call ", call,
                       ", inputs", types, ")");
      }
    }
    if (accepted_) return absl::OkStatus();
    return Invalid("no trial ran: ", last_refusal_.message());
  }

 private:
  absl::Status Call(absl::Span<const Tensor> inputs) {
    const auto expected = Interpret(before_, inputs, &old_globals_);
    const auto actual = Interpret(after_, inputs, &new_globals_);
    if (expected.ok() != actual.ok()) {
      return Invalid("before: ", expected.status().ToString(),
                     "; after: ", actual.status().ToString());
    }
    if (!expected.ok()) {
      last_refusal_ = expected.status();
      return absl::OkStatus();
    }
    accepted_ = true;
    if (actual->size() != expected->size()) {
      return Invalid("the number of outputs changed");
    }
    for (size_t i = 0; i < actual->size(); ++i) {
      GRAFT_RETURN_IF_ERROR(WithContext(
          CompareTensors((*actual)[i], (*expected)[i], options_.tolerance),
          absl::StrCat("output ", i)));
    }
    for (const auto& [name, value] : old_globals_) {
      const auto twin = new_globals_.find(name);
      if (twin == new_globals_.end()) continue;
      GRAFT_RETURN_IF_ERROR(
          WithContext(CompareTensors(twin->second, value, options_.tolerance),
                      absl::StrCat("global ", name)));
    }
    return absl::OkStatus();
  }

  const Module& before_;
  const Module& after_;
  const EquivalenceOptions& options_;
  // NOLINTNEXTLINE(bugprone-random-generator-seed): a failure must repeat.
  Random random_{1};
  GlobalValues old_globals_;
  GlobalValues new_globals_;
  bool accepted_ = false;
  absl::Status last_refusal_;
};

}  // namespace

absl::Status CheckEquivalence(const Module& before, const Module& after,
                              const EquivalenceOptions& options) {
  return Comparison(before, after, options).Run();
}

}  // namespace graft
