#include "tools/command/random_inputs.h"

#include <cstring>
#include <limits>
#include <set>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "graft/ir/spelling.h"
#include "graft/ir/status.h"

namespace graft::command {
namespace {

// ---- Values.

// SplitMix64, which gives the same numbers on every platform.
class RandomBits {
 public:
  explicit RandomBits(uint64_t seed) : state_(seed) {}

  uint64_t Next() {
    uint64_t z = state_ += 0x9E3779B97F4A7C15;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return z ^ z >> 31;
  }

 private:
  uint64_t state_;
};

template <typename Real>
void FillReals(const Tensor& tensor, RandomBits& bits) {
  constexpr int kDigits = std::numeric_limits<Real>::digits;
  constexpr Real kStep = std::numeric_limits<Real>::epsilon() / 2;
  for (Real& real : tensor.As<Real>()) {
    real = static_cast<Real>(bits.Next() >> (64 - kDigits)) * kStep;
  }
}

// Copies from a few ready values, since converting each one is slow.
absl::Status FillFromPalette(const Tensor& tensor, RandomBits& bits) {
  constexpr int kColours = 128;
  const ElementType element = tensor.element();
  GRAFT_ASSIGN_OR_RETURN(Tensor palette, Tensor::Allocate(element, {kColours}));
  for (int i = 0; i < kColours; ++i) {
    palette.SetReal(i, IsFloat(element)     ? i * 1.0 / kColours
                       : IsInteger(element) ? i
                                            : i % 2);
  }
  const int64_t width = ByteWidth(element);
  for (int64_t i = 0; i < tensor.size(); ++i) {
    std::memcpy(tensor.data() + i * width,
                palette.data() + bits.Next() % kColours * width, width);
  }
  return absl::OkStatus();
}

absl::StatusOr<Tensor> MakeRandom(ElementType element,
                                  absl::Span<const int64_t> dims,
                                  RandomBits bits) {
  GRAFT_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(element, dims));
  if (RealPartOf(element) == ElementType::kF32) {
    FillReals<float>(tensor, bits);
  } else if (RealPartOf(element) == ElementType::kF64) {
    FillReals<double>(tensor, bits);
  } else {
    GRAFT_RETURN_IF_ERROR(FillFromPalette(tensor, bits));
  }
  return tensor;
}

// ---- Sizes.

std::optional<std::string> SymbolOf(const Index& dim) {
  const Atom* atom = dim.AsAtom();
  if (atom == nullptr || atom->kind != Atom::kSymbol) return std::nullopt;
  return atom->name;
}

// Collects sizes from several sources. The first to give a size decides it.
class SizeChooser {
 public:
  explicit SizeChooser(const Signature& signature) : signature_(signature) {
    for (const Port& port : signature.inputs) {
      for (const Index& dim : port.type.dims()) {
        if (const auto symbol = SymbolOf(dim)) symbols_.insert(*symbol);
      }
    }
  }

  void Learn(const Shape& shape, const std::vector<int64_t>& dims) {
    if (!shape.is_ranked()) {
      sizes_.unranked_shapes.emplace(shape.unranked_name(), dims);
    }
    if (shape.dims().size() != dims.size()) return;
    for (size_t i = 0; i < dims.size(); ++i) {
      if (const auto symbol = SymbolOf(shape.dims()[i])) {
        sizes_.symbols.emplace(*symbol, dims[i]);
      }
    }
  }

  absl::Status Apply(const DimArgument& dim) {
    GRAFT_ASSIGN_OR_RETURN(const Shape shape, ShapeNamed(dim));
    Learn(shape, dim.sizes);
    const auto chosen = Find(shape);
    if (chosen == dim.sizes) return absl::OkStatus();
    return Invalid(
        Shape::Static(dim.sizes).ToString(), " does not fit ", shape.ToString(),
        chosen ? ", which is " + Shape::Static(*chosen).ToString() : "");
  }

  // Carries sizes across the equalities that the program requires.
  void Propagate() {
    for (size_t before = SIZE_MAX; before != NumKnown();) {
      before = NumKnown();
      for (const Requirement& fact : signature_.requirements) {
        if (fact.kind == Requirement::kEqual) {
          Equate(Shape({fact.a}), Shape({fact.b}));
        } else if (fact.kind == Requirement::kSameShape) {
          Equate(fact.first, fact.second);
        }
      }
    }
  }

  std::optional<int64_t> SizeHeldBy(const Port& port) const {
    const bool is_size = port.type.is_scalar() && IsInteger(port.type.element);
    if (!is_size || !symbols_.contains(port.name)) return std::nullopt;
    return Index::Symbol(port.name).Evaluate(sizes_.symbols);
  }

  absl::StatusOr<std::vector<int64_t>> DimsOf(const Port& port) const {
    if (auto dims = Find(port.type.shape)) return *std::move(dims);
    std::string example = port.name + "=2x3";
    for (const Index& dim : port.type.dims()) {
      const auto symbol = SymbolOf(dim);
      if (!symbol || sizes_.symbols.contains(*symbol)) continue;
      example = *symbol + "=128";
      break;
    }
    return Invalid("the input '", port.name, "' is ", port.type.ToString(),
                   ", so it needs sizes, as in --dim ", example);
  }

 private:
  absl::StatusOr<Shape> ShapeNamed(const DimArgument& dim) const {
    if (symbols_.contains(dim.name)) return Shape({Index::Symbol(dim.name)});
    std::vector<absl::string_view> names(symbols_.begin(), symbols_.end());
    for (const Port& port : signature_.inputs) {
      if (port.name == dim.name) return port.type.shape;
      names.emplace_back(port.name);
    }
    return Invalid("no symbol or input has that name",
                   DidYouMean(dim.name, names));
  }

  std::optional<std::vector<int64_t>> Find(const Shape& shape) const {
    absl::StatusOr<std::vector<int64_t>> dims = sizes_.DimsOf(shape);
    if (!dims.ok()) return std::nullopt;
    return *std::move(dims);
  }

  void Equate(const Shape& a, const Shape& b) {
    if (const auto dims = Find(a)) Learn(b, *dims);
    if (const auto dims = Find(b)) Learn(a, *dims);
  }

  size_t NumKnown() const {
    return sizes_.symbols.size() + sizes_.unranked_shapes.size();
  }

  const Signature& signature_;
  std::set<std::string> symbols_;
  Sizes sizes_;
};

}  // namespace

absl::StatusOr<DimArgument> ParseDimArgument(absl::string_view text) {
  const absl::Status malformed = Invalid(
      "expected a size or a shape, as in N=128 or x=2x3, not '", text, "'");
  const size_t equals = text.rfind('=');
  if (equals == absl::string_view::npos) return malformed;
  DimArgument dim{std::string(text.substr(0, equals))};
  const absl::string_view sizes = text.substr(equals + 1);
  if (sizes.empty()) return dim;
  for (const absl::string_view size : absl::StrSplit(sizes, 'x')) {
    int64_t& value = dim.sizes.emplace_back();
    if (!absl::SimpleAtoi(size, &value) || value < 0) return malformed;
  }
  return dim;
}

absl::StatusOr<std::vector<Tensor>> FillAtRandom(
    const Signature& signature, absl::Span<const std::optional<Tensor>> given,
    absl::Span<const DimArgument> dims, uint64_t seed) {
  const std::vector<Port>& ports = signature.inputs;
  SizeChooser sizes(signature);
  for (size_t i = 0; i < ports.size(); ++i) {
    if (given[i]) sizes.Learn(ports[i].type.shape, given[i]->dims());
  }
  for (const DimArgument& dim : dims) {
    GRAFT_RETURN_IF_ERROR(WithContext(sizes.Apply(dim), "--dim " + dim.name));
  }
  sizes.Propagate();
  for (const Port& port : ports) {
    if (port.default_value) {
      sizes.Learn(port.type.shape, port.default_value->dims());
    }
  }
  sizes.Propagate();

  // Each input has its own stream, which giving another input leaves alone.
  RandomBits seeds(seed);
  std::vector<Tensor> inputs(ports.size());
  for (size_t i = 0; i < ports.size(); ++i) {
    const RandomBits bits(seeds.Next());
    if (given[i]) {
      inputs[i] = *given[i];
      continue;
    }
    if (const std::optional<int64_t> size = sizes.SizeHeldBy(ports[i])) {
      inputs[i] = Tensor::IntegerScalar(ports[i].type.element, *size);
      continue;
    }
    GRAFT_ASSIGN_OR_RETURN(const auto shape, sizes.DimsOf(ports[i]));
    GRAFT_ASSIGN_OR_RETURN(inputs[i],
                           MakeRandom(ports[i].type.element, shape, bits));
  }
  return inputs;
}

}  // namespace graft::command
