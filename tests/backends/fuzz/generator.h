// What the recipes for random ops draw on: choices, sizes and earlier values.

#ifndef GRAFT_TESTS_BACKENDS_FUZZ_GENERATOR_H_
#define GRAFT_TESTS_BACKENDS_FUZZ_GENERATOR_H_

#include <cstdint>
#include <random>
#include <vector>

#include "graft/ir/tensor_ops.h"
#include "tests/backends/fuzz/random_program.h"

namespace graft::fuzz {

using Values = std::vector<Value>;
using Arguments = absl::Span<const Value>;
using Axes = std::vector<int64_t>;
using Dims = std::vector<Index>;

class Generator;

// Adds a few ops that use x, which is not a scalar.
struct Recipe {
  int weight;
  Values (*make)(Generator& g, Value x);
};

class Generator {
 public:
  Generator(uint64_t seed, int64_t max_elements, bool is_wild = false);
  absl::StatusOr<RandomProgram> Run() &&;

  Builder& b() { return b_; }
  // The program works on a batch of short rows, whose members it mostly keeps
  // apart, so that kernels merge. The batch is the first axis.
  bool has_batch() const { return has_batch_; }
  // See MakeWildProgram.
  bool is_wild() const { return is_wild_; }

  // ---- Choices.

  int Below(int64_t n) { return static_cast<int>(random_() % n); }
  bool OneIn(int n) { return Below(n) == 0; }
  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Below(std::ssize(choices))];
  }
  ElementType Element(TypeClasses classes);
  int Axis(Value x);
  Axes SomeAxes(Value x);
  Axes Permutation(int rank);

  // ---- Sizes.

  // Over the program's calls.
  int64_t Least(const Index& size) const;
  int64_t Most(const Index& size) const;
  // How many tensors of these sizes would make one of the largest.
  int64_t Room(const Dims& dims) const;
  int64_t StaticSize(int64_t most);
  Index Size(int64_t most);

  // ---- Values.

  Value Recent();
  // An earlier value, or else a new input or constant.
  Value Partner(const Type& type, bool is_small = false);
  // x's elements, repeated or cut short, and converted.
  Value Fit(Value x, const Type& type);
  // Often a zero, a one, NaN, an infinity or a limit.
  Value Constant(ElementType element);
  // Integers that lie mostly, but not all, from 0 to `extent`.
  Value Positions(const Shape& shape, const Index& extent);
  // An i32 scalar: the innermost loop's count, or else an input.
  Value counter() const { return counter_; }
  // How many loops and branches over tensors are open.
  int depth() const { return depth_; }

  // Numbers that depend on x, and are exact in sums and products.
  Value Small(Value x);
  // x as one of those classes.
  Value As(TypeClasses classes, Value x);
  static Value WithoutNan(Value x);

  // Random ops in a region, from `arguments` and all that was made before.
  Values Region(Arguments arguments, Value counter,
                const std::vector<Type>& results,
                bool starts_with_control = false);

 private:
  Shape FirstShape();
  Shape UnrankedShape();
  Value Input(const Type& type, bool is_small);
  Value Named(Value x, bool is_small);
  void Step();
  void Apply(const std::vector<Recipe>& recipes, Value x);

  std::mt19937_64 random_;
  const bool is_wild_;
  const bool has_batch_;
  const int64_t max_elements_;
  std::vector<Recipe> recipes_;
  Builder b_;
  ElementType usual_element_ = ElementType::kI32;
  std::vector<RandomProgram::Call> calls_;
  Dims symbols_;
  Values values_;
  Value counter_;
  int depth_ = 0;
  int names_ = 0;
};

// Any elementwise row of the op table. x may be a scalar.
Value RandomElementwise(Generator& g, Value x);

// These take unranked values too.
std::vector<Recipe> AnyRankRecipes();
std::vector<Recipe> ElementRecipes();
std::vector<Recipe> MovementRecipes();
std::vector<Recipe> ReductionRecipes();
std::vector<Recipe> AlgebraRecipes();
std::vector<Recipe> ControlRecipes();
std::vector<Recipe> LoopRecipes();

}  // namespace graft::fuzz

#endif  // GRAFT_TESTS_BACKENDS_FUZZ_GENERATOR_H_
