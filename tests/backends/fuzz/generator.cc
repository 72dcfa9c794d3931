#include "tests/backends/fuzz/generator.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "absl/strings/match.h"
#include "graft/ir/reindex.h"
#include "graft/ir/sample_tensors.h"
#include "graft/ir/status.h"
#include "graft/rewrite/engine/dead_code.h"

namespace graft::fuzz {
namespace {

using enum ElementType;

constexpr int kMaxRank = 5;
constexpr int64_t kMaxElementsInBatch = 1500;

// Integers saturate, so the infinities also give their limits.
double SpecialValue(uint64_t bits) {
  constexpr double kMagnitudes[] = {
      0, 0, 0, 1, 1, 2, 0.5, 7, 2049, 65504, 3e38, NAN, INFINITY, 2e-45, 6e-8};
  const double magnitude = kMagnitudes[bits / 2 % std::size(kMagnitudes)];
  return bits % 2 == 0 ? magnitude : -magnitude;
}

Tensor Data(ElementType element, const std::vector<int64_t>& dims,
            bool is_small, uint64_t seed) {
  Tensor data = RandomTensor(element, dims, seed, -9, 9);
  std::mt19937_64 random(seed + 1);
  const uint64_t rarity = uint64_t{2} << random() % 8;
  const auto draw = [&] {
    return is_small ? static_cast<double>(random() & 6) - 3
                    : SpecialValue(random());
  };
  for (int64_t i = 0; i < data.size(); ++i) {
    if (!is_small && random() % rarity != 0) continue;
    const double real = draw();
    data.SetReal(i, real, draw());
  }
  return data;
}

bool IsSmall(Value x) {
  return !IsFloat(RealPartOf(x.element())) ||
         absl::StartsWith(x.name(), kSmall);
}

// The axes of `shape` that x's become in a broadcast, if they all find one.
std::optional<Axes> PlacesIn(const Shape& shape, Value x) {
  Axes axes;
  for (int d = 0; d < shape.rank() && std::ssize(axes) < x.rank(); ++d) {
    const Index& wanted = x.dims()[axes.size()];
    if (wanted == shape.dims()[d] || wanted == 1) axes.push_back(d);
  }
  if (std::ssize(axes) < x.rank()) return std::nullopt;
  return axes;
}

Recipe Choose(const std::vector<Recipe>& recipes, Generator& g) {
  int total = 0;
  for (const Recipe& recipe : recipes) total += recipe.weight;
  auto chosen = recipes.begin();
  for (int left = g.Below(total); left >= chosen->weight; ++chosen)
    left -= chosen->weight;
  return *chosen;
}

}  // namespace

Generator::Generator(uint64_t seed, int64_t max_elements, bool is_wild)
    : random_(seed),
      is_wild_(is_wild),
      has_batch_(OneIn(3)),
      max_elements_(has_batch_ ? std::min(max_elements, kMaxElementsInBatch)
                               : max_elements) {
  for (const auto more : {AnyRankRecipes, ElementRecipes, MovementRecipes,
                          ReductionRecipes, AlgebraRecipes}) {
    for (const Recipe& recipe : more()) recipes_.push_back(recipe);
  }
  for (const Recipe& recipe : LoopRecipes())
    recipes_.push_back({recipe.weight * (is_wild ? 20 : 1), recipe.make});
  // Rules need several ops of a kind in a row, so each program has favourites.
  for (int i = Below(4); i > 0; --i)
    recipes_[Below(std::ssize(recipes_))].weight += 100;
}

absl::StatusOr<RandomProgram> Generator::Run() && {
  usual_element_ = OneIn(2) ? Pick({kF32, kF32, kI32}) : Element(kAnyType);
  const Shape shape = OneIn(40) ? UnrankedShape() : FirstShape();
  values_ = {Input({usual_element_, shape}, OneIn(3))};
  counter_ = b_.Input("count", "i32[]");
  for (int steps = 1 + Below(is_wild_     ? 3
                             : has_batch_ ? 5
                                          : 9);
       steps > 0; --steps)
    Step();
  b_.Output("last", values_.back());
  for (size_t i = 1; i + 1 < values_.size(); ++i) {
    if (!values_[i].HasUses() || OneIn(8))
      b_.Output(absl::StrCat("y", i), values_[i]);
  }
  GRAFT_ASSIGN_OR_RETURN(Module module, std::move(b_).Finish());
  RemoveDeadCode(module.main().body());
  for (RandomProgram::Call& call : calls_) {
    for (const Value input : module.main().inputs()) {
      call.inputs.push_back(input == counter_
                                ? Tensor::IntegerScalar(kI32, Below(6) - 1)
                                : RandomData(input, call.sizes, random_()));
    }
  }
  return RandomProgram{std::move(module), std::move(calls_)};
}

Shape Generator::FirstShape() {
  const bool has_symbols = Below(5) < 2;
  calls_.resize(has_symbols ? 3 : 1);
  Dims dims;
  for (int d = Pick({1, 2, 2, 2, 2, 3, 3, 4}); d > 0; --d) {
    const bool is_batch = has_batch_ && dims.empty() && d > 1;
    const auto size = [&]() -> int64_t {
      if (is_batch) return Pick({0, 3, 9, 9, 12, 17, 17, 19, 36});
      return StaticSize(Room(dims) >> 2 * (d - 1));
    };
    if (!has_symbols || (!is_batch && (has_batch_ || OneIn(3)))) {
      dims.emplace_back(size());
      continue;
    }
    const std::string name = absl::StrCat("N", d);
    for (RandomProgram::Call& call : calls_) call.sizes[name] = size();
    calls_.back().sizes[name] = Pick({0, 1, 1, 1, 2});
    dims.push_back(symbols_.emplace_back(Index::Symbol(name)));
  }
  return Shape(dims);
}

// Its symbol is the number of elements, from which RandomData makes a shape.
Shape Generator::UnrankedShape() {
  calls_.resize(3);
  for (RandomProgram::Call& call : calls_)
    call.sizes["N1"] = StaticSize(max_elements_);
  return Shape::Unranked("N1");
}

void Generator::Step() {
  if (!b_.ok()) return;
  if (!values_[0].shape().is_ranked()) return Apply(AnyRankRecipes(), Recent());
  const bool nests =
      depth_ < (has_batch_ ? 2 : 1) && OneIn(has_batch_ ? 2 + 5 * depth_ : 16);
  Apply(nests ? ControlRecipes() : recipes_, Recent());
}

void Generator::Apply(const std::vector<Recipe>& recipes, Value x) {
  for (const Value made : x.shape().is_scalar()
                              ? Values{RandomElementwise(*this, x)}
                              : Choose(recipes, *this).make(*this, x)) {
    if (!made || made.rank() > kMaxRank || Room(made.dims()) == 0) continue;
    const Op* op = made.op();
    values_.push_back(Named(made, op != nullptr && op->Has(kMovesData) &&
                                      op->num_operands() == 1 &&
                                      IsSmall(op->operand(0))));
  }
}

Values Generator::Region(Arguments arguments, Value counter,
                         const std::vector<Type>& results,
                         bool starts_with_control) {
  const size_t outer_values = values_.size();
  std::swap(counter, counter_);
  ++depth_;
  for (const Value argument : arguments) {
    argument.set_name("");
    values_.push_back(Named(argument, false));
  }
  if (starts_with_control && depth_ == 1)
    Apply(ControlRecipes(), values_.back());
  for (int steps = Below(3) + (starts_with_control ? 0 : 1); steps > 0; --steps)
    Step();
  Values returned;
  for (const Type& type : results) {
    Value next = Fit(returned.empty() ? values_.back() : Recent(), type);
    if (returned.size() < arguments.size() && OneIn(2))
      next = next + Fit(arguments[returned.size()], type);
    returned.push_back(next);
  }
  --depth_;
  counter_ = counter;
  values_.resize(outer_values);
  return returned;
}

ElementType Generator::Element(TypeClasses classes) {
  ElementType element = usual_element_;
  for (bool varies = OneIn(2) || values_.empty();
       varies || element == kI128 || (ClassOf(element) & classes) == 0;
       varies = false) {
    element = static_cast<ElementType>(Below(kNumElementTypes));
  }
  return element;
}

int Generator::Axis(Value x) {
  if (has_batch_ && x.rank() > 1 && !OneIn(12)) return 1 + Below(x.rank() - 1);
  return OneIn(4) ? x.rank() - 1 : Below(x.rank());
}

Axes Generator::SomeAxes(Value x) {
  Axes axes = {Axis(x)};
  while (OneIn(3)) axes.push_back(Axis(x));
  std::sort(axes.begin(), axes.end());
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  return axes;
}

Axes Generator::Permutation(int rank) {
  Axes axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  for (int d = has_batch_ && !OneIn(8) ? 1 : 0; d < rank; ++d)
    std::swap(axes[d], axes[d + Below(rank - d)]);
  return axes;
}

int64_t Generator::Least(const Index& size) const { return -Most(-size); }

int64_t Generator::Most(const Index& size) const {
  int64_t most = *size.Evaluate(calls_[0].sizes);
  for (const RandomProgram::Call& call : calls_)
    most = std::max(most, *size.Evaluate(call.sizes));
  return most;
}

int64_t Generator::Room(const Dims& dims) const {
  int64_t room = max_elements_;
  for (const Index& dim : dims) room /= std::max<int64_t>(Most(dim), 1);
  return room;
}

int64_t Generator::StaticSize(int64_t most) {
  if (OneIn(50)) return 0;
  most = std::clamp<int64_t>(most, 1, has_batch_ ? 12 : most + 1);
  if (OneIn(8)) return 1 + Below(most);
  while (true) {
    const int size = Pick({1,  2,  3,  4,  5,  7,  8,  9,  12,  15,  16,  17,
                           24, 31, 32, 33, 48, 63, 64, 67, 128, 130, 257, 300});
    if (size <= most) return size;
  }
}

Index Generator::Size(int64_t most) {
  for (const Index& symbol : symbols_) {
    if (!has_batch_ && Most(symbol) <= most && OneIn(4)) return symbol;
  }
  return StaticSize(most);
}

Value Generator::Recent() {
  return values_[values_.size() - 1 - Below(1 + Below(std::ssize(values_)))];
}

Value Generator::Named(Value x, bool is_small) {
  if (x && x.name().empty()) {
    is_small &= IsFloat(RealPartOf(x.element()));
    x.set_name(absl::StrCat(is_small ? kSmall : "v", names_++));
  }
  return x;
}

Value Generator::Input(const Type& type, bool is_small) {
  is_small &= IsFloat(RealPartOf(type.element));
  return b_.Input(absl::StrCat(is_small ? kSmall : "x", names_++), type);
}

Value Generator::Partner(const Type& type, bool is_small) {
  Value other = Recent();
  if (!type.shape.is_ranked() && OneIn(3)) return Input(type, is_small);
  for (int tries = 0; tries < 3 && !PlacesIn(type.shape, other); ++tries)
    other = Recent();
  if (PlacesIn(type.shape, other) ? OneIn(is_small ? 2 : 5) : !OneIn(8)) {
    const auto dims = type.shape.StaticDims();
    if (dims && OneIn(6))
      return Named(b_.Constant(Data(type.element, *dims, is_small, random_())),
                   is_small);
    if (SuitsAnInput(type.shape)) return Input(type, is_small);
    if (!OneIn(3)) other = b_.Iota(type.WithElement(kI32), Below(type.rank()));
  }
  other = Fit(other, type);
  return is_small ? Small(other) : other;
}

Value Generator::Fit(Value x, const Type& type) {
  x = Convert(x, type.element);
  if (x.shape() == type.shape) return x;
  if (const std::optional<Axes> places = PlacesIn(type.shape, x))
    return BroadcastInDim(x, type.shape, *places);
  int shared = 0;
  while (shared < std::min(x.rank(), type.rank()) &&
         x.dims()[shared] == type.dims()[shared])
    ++shared;
  Dims rows(x.dims().begin(), x.dims().begin() + shared);
  rows.push_back(Product(absl::MakeSpan(x.dims()).subspan(shared)));
  return Reindex(
      Reshape(x, Shape(rows)), 1, type.shape, {}, [&](auto position, auto) {
        Source source = {{position.begin(), position.begin() + shared}};
        source.at.push_back(
            Mod(Linearize(position.subspan(shared),
                          absl::MakeSpan(type.dims()).subspan(shared)),
                Max(rows.back(), 1)));
        return source;
      });
}

Value Generator::Constant(ElementType element) {
  if (OneIn(4)) return b_.Constant(Data(element, {}, false, random_()));
  return b_.Constant(Tensor::RealScalar(element, SpecialValue(random_())));
}

Value Generator::Positions(const Shape& shape, const Index& extent) {
  if (shape.is_scalar() && !OneIn(4)) {
    const Value i =
        OneIn(2) ? counter_ : counter_ * Pick({1, 2, -1}) - Below(3);
    // As JAX counts from the end.
    const Value wrapped = Select(Lt(i, 0), i + b_.IndexValue(extent, kI32), i);
    return Pick({i, i, i, wrapped, wrapped, Minimum(i, 4), Maximum(i, 1),
                 Convert(i, Element(kIntegers))});
  }
  const ElementType element = OneIn(2) ? kI32 : Element(kIntegers);
  const Value any = Partner({element, shape});
  if (OneIn(8)) return any;
  const Value count = b_.IndexValue(extent + 2, kI32);
  return Convert(Abs(Convert(any, kI32) % count) - 1, element);
}

Value Generator::Small(Value x) {
  if (!x || IsSmall(x)) return x;
  const auto part = [](Value real) {
    return Convert((Convert(real, kI32) & 6) - 3, real.element());
  };
  return Named(
      IsComplex(x.element()) ? Complex(part(Real(x)), part(Imag(x))) : part(x),
      true);
}

Value Generator::As(TypeClasses classes, Value x) {
  if ((ClassOf(x.element()) & classes) != 0) return x;
  return Convert(x, Element(classes));
}

Value Generator::WithoutNan(Value x) {
  return !x || IsSmall(x) ? x : Select(Eq(x, x), x, 5);
}

absl::StatusOr<RandomProgram> MakeRandomProgram(uint64_t seed,
                                                int64_t max_elements) {
  return Generator(seed, max_elements).Run();
}

absl::StatusOr<RandomProgram> MakeWildProgram(uint64_t seed,
                                              int64_t max_elements) {
  return Generator(seed, max_elements, /*is_wild=*/true).Run();
}

bool SuitsAnInput(const Shape& shape) {
  return std::all_of(
      shape.dims().begin(), shape.dims().end(), [](const Index& dim) {
        return dim.is_constant() ||
               (dim.AsAtom() != nullptr && dim.AsAtom()->kind == Atom::kSymbol);
      });
}

Tensor RandomData(Value input, const Bindings& sizes, uint64_t seed) {
  std::vector<int64_t> dims;
  for (const Index& dim : input.dims()) dims.push_back(*dim.Evaluate(sizes));
  if (!input.shape().is_ranked()) {
    int64_t rest = *input.shape().NumElements().Evaluate(sizes);
    for (; rest % 2 == 0 && dims.size() < 3; rest /= 2) dims.push_back(2);
    if (rest != 1) dims.push_back(rest);
  }
  return Data(input.element(), dims, absl::StartsWith(input.name(), kSmall),
              seed);
}

}  // namespace graft::fuzz
