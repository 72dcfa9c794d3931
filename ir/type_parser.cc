#include "graft/ir/type_parser.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "graft/ir/limits.h"
#include "graft/ir/spelling.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

bool IsWordByte(char c) {
  return absl::ascii_isalnum(c) || c == '_' || static_cast<uint8_t>(c) >= 0x80;
}

class Reader {
 public:
  Reader(absl::string_view& text, NameResolver resolve)
      : text_(text), resolve_(resolve) {}

  absl::StatusOr<Index> Sum() {
    if (++depth_ > kMaxNesting)
      return Invalid("the expression nests more than ", kMaxNesting, " deep");
    GRAFT_ASSIGN_OR_RETURN(Index sum, Product());
    while (Peek() == '+' || Peek() == '-') {
      const bool subtracts = text_.front() == '-';
      text_.remove_prefix(1);
      GRAFT_ASSIGN_OR_RETURN(const Index next, Product());
      sum = subtracts ? sum - next : sum + next;
    }
    --depth_;
    if (sum.Overflowed()) return Invalid("the expression is too large");
    return sum;
  }

  absl::StatusOr<Type> ReadType() {
    absl::string_view word = Word();
    const bool is_buffer = word == "buffer";
    if (is_buffer) {
      GRAFT_RETURN_IF_ERROR(Expect('<'));
      word = Word();
    }
    const std::optional<ElementType> element = ElementTypeNamed(word);
    if (!element) return UnknownElementType(word);
    if (!Accept('[')) {
      return Invalid("a type needs a shape, as in ", word, "[] or ", word,
                     "[N, 3]");
    }
    GRAFT_ASSIGN_OR_RETURN(Shape shape, ReadShape());
    GRAFT_RETURN_IF_ERROR(Expect(']'));
    if (is_buffer) GRAFT_RETURN_IF_ERROR(Expect('>'));
    return Type{*element, std::move(shape), is_buffer};
  }

  absl::Status End() {
    return Peek() == '\0' && text_.empty() ? absl::OkStatus()
                                           : Expected("the end");
  }

 private:
  static absl::Status UnknownElementType(absl::string_view word) {
    std::vector<absl::string_view> names(kNumElementTypes);
    for (int i = 0; i < kNumElementTypes; ++i)
      names[i] = NameOf(static_cast<ElementType>(i));
    const std::string hint = DidYouMean(word, names);
    return Invalid("unknown element type '", word, "'",
                   hint.empty() ? "; use bool, i8 to i64, u8 to u64, f16, "
                                  "bf16, f32, f64, c64 or c128"
                                : hint);
  }

  absl::StatusOr<Shape> ReadShape() {
    if (Accept('*')) {
      GRAFT_ASSIGN_OR_RETURN(const Index count, resolve_(Word()));
      const Atom* symbol = count.AsAtom();
      if (symbol == nullptr || symbol->kind != Atom::kSymbol)
        return Invalid("the name after * must be a symbol");
      return Shape::Unranked(symbol->name);
    }
    std::vector<Index> dims;
    if (Peek() == ']') return Shape();
    do {
      if (dims.size() == kMaxRank)
        return Invalid("the rank is over the limit of ", kMaxRank);
      GRAFT_ASSIGN_OR_RETURN(dims.emplace_back(),
                             Accept('?') ? resolve_("") : Sum());
    } while (Accept(','));
    return Shape(std::move(dims));
  }

  absl::StatusOr<Index> Product() {
    GRAFT_ASSIGN_OR_RETURN(Index product, SignedFactor());
    while (Peek() == '*' || Peek() == '%' ||
           (Peek() == '/' && !absl::StartsWith(text_, "//"))) {
      const char op = text_.front();
      text_.remove_prefix(1);
      GRAFT_ASSIGN_OR_RETURN(const Index factor, SignedFactor());
      GRAFT_ASSIGN_OR_RETURN(product, Apply(op == '*'   ? "*"
                                            : op == '/' ? "floordiv"
                                                        : "mod",
                                            product, factor));
    }
    return product;
  }

  absl::StatusOr<Index> SignedFactor() {
    const bool negative = Accept('-');
    if (const absl::string_view rest = text_; negative) {
      if (Word() == "9223372036854775808") return Index(INT64_MIN);
      text_ = rest;
    }
    GRAFT_ASSIGN_OR_RETURN(const Index factor, Factor());
    return negative ? -factor : factor;
  }

  absl::StatusOr<Index> Factor() {
    if (Accept('(')) {
      GRAFT_ASSIGN_OR_RETURN(Index inner, Sum());
      GRAFT_RETURN_IF_ERROR(Expect(')'));
      return inner;
    }
    const absl::string_view word = Word();
    if (word.empty()) return Expected("a number or a name");
    if (!IsIdentifier(word)) {
      int64_t number = 0;
      if (absl::SimpleAtoi(word, &number)) return number;
      return Invalid("'", word, "' is not a 64-bit integer or a name");
    }
    const bool is_function =
        word == "floordiv" || word == "mod" || word == "min" || word == "max";
    if (!is_function || !Accept('(')) return resolve_(word);
    GRAFT_ASSIGN_OR_RETURN(const Index a, Sum());
    GRAFT_RETURN_IF_ERROR(Expect(','));
    GRAFT_ASSIGN_OR_RETURN(const Index b, Sum());
    GRAFT_RETURN_IF_ERROR(Expect(')'));
    return Apply(word, a, b);
  }

  static absl::StatusOr<Index> Apply(absl::string_view function, const Index& a,
                                     const Index& b) {
    if (function == "*") return a * b;
    if (function == "min") return Min(a, b);
    if (function == "max") return Max(a, b);
    // In a loop that is always empty, both can be proved.
    if (ProveAtMost(b, 0) && !ProveAtMost(1, b))
      return Invalid("a divisor must be positive, but it is ", b.ToString());
    Index result = function == "mod" ? Mod(a, b) : FloorDiv(a, b);
    for (const Term& term : result.terms()) {
      if (term.factors.back()->depth > kMaxNesting) {
        return Invalid("the expression nests more than ", kMaxNesting, " deep");
      }
    }
    return result;
  }

  // Skips blanks, but not the end of a line.
  char Peek() {
    while (!text_.empty() && absl::ascii_isblank(text_.front()))
      text_.remove_prefix(1);
    return text_.empty() ? '\0' : text_.front();
  }

  bool Accept(char c) {
    if (Peek() != c) return false;
    text_.remove_prefix(1);
    return true;
  }

  absl::Status Expect(char c) {
    return Accept(c) ? absl::OkStatus()
                     : Expected(absl::StrCat("'", std::string(1, c), "'"));
  }

  absl::Status Expected(absl::string_view what) const {
    const absl::string_view start = text_.substr(0, 20);
    const absl::string_view found = start.substr(0, start.find('\n'));
    if (found.empty()) return Invalid("expected ", what, " at the end");
    return Invalid("expected ", what, " before '", found, "'");
  }

  absl::string_view Word() {
    Peek();
    const absl::string_view word = text_.substr(
        0, std::find_if_not(text_.begin(), text_.end(), IsWordByte) -
               text_.begin());
    text_.remove_prefix(word.size());
    return word;
  }

  absl::string_view& text_;
  NameResolver resolve_;
  int depth_ = 0;
};

template <typename T>
absl::StatusOr<T> ParseWhole(absl::string_view text, NameResolver resolve,
                             absl::StatusOr<T> (Reader::*read)()) {
  absl::string_view rest = absl::StripAsciiWhitespace(text);
  Reader reader(rest, resolve);
  absl::StatusOr<T> result = (reader.*read)();
  const absl::Status status = result.ok() ? reader.End() : result.status();
  if (status.ok()) return result;
  return WithContext(status, absl::StrCat("in '", text.substr(0, 80), "'"));
}

}  // namespace

bool IsIdentifier(absl::string_view text) {
  return !text.empty() && !absl::ascii_isdigit(text.front()) &&
         std::all_of(text.begin(), text.end(), IsWordByte);
}

absl::StatusOr<Index> ConsumeIndex(absl::string_view& text,
                                   NameResolver resolve) {
  return Reader(text, resolve).Sum();
}

absl::StatusOr<Index> ParseIndex(absl::string_view text, NameResolver resolve) {
  return ParseWhole(text, resolve, &Reader::Sum);
}

absl::StatusOr<Type> ParseType(absl::string_view text, NameResolver resolve) {
  return ParseWhole(text, resolve, &Reader::ReadType);
}

}  // namespace graft
