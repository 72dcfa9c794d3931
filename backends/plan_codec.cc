#include "graft/backends/plan_codec.h"

#include <concepts>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "graft/backends/digest.h"
#include "graft/ir/limits.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

constexpr int64_t kLargeTensorBytes = 1024;

// Lists a struct's fields, for writing and for reading. A field that is missing
// here does not compile.
#define GRAFT_FIELDS(Struct, ...)                       \
  template <typename T>                                 \
  requires std::same_as<std::remove_const_t<T>, Struct> \
  auto FieldsOf(T& value) {                             \
    auto& [__VA_ARGS__] = value;                        \
    return std::tie(__VA_ARGS__);                       \
  }

GRAFT_FIELDS(Term, coefficient, factors)
GRAFT_FIELDS(Type, element, shape, is_buffer)
GRAFT_FIELDS(Attributes::Entry, name, attribute)
GRAFT_FIELDS(Requirement, kind, a, b, first, second, message, location)
GRAFT_FIELDS(Global, name, initial_value)
GRAFT_FIELDS(Port, name, type, default_value)
GRAFT_FIELDS(Signature, inputs, outputs, requirements)
GRAFT_FIELDS(KernelInfo, name, threads_per_block, source, binary, stack_bytes)
GRAFT_FIELDS(Plan::Buffer, kind, type, location, constant, global)
GRAFT_FIELDS(Plan::KernelCall, kernel, blocks, work, buffers, sizes, failures,
             location)
GRAFT_FIELDS(Plan::LibraryCall, opcode, element, attributes, buffers, location)
GRAFT_FIELDS(Plan::Branch, where, otherwise)
GRAFT_FIELDS(Plan::Control, opcode, count, buffers, region_ends, location)
GRAFT_FIELDS(Plan, signature, buffers, instructions, writes_globals, globals,
             kernels, binaries)

template <typename T>
concept Number = std::is_integral_v<T> || std::is_enum_v<T>;
template <typename T>
concept Record = requires(T& value) {
  FieldsOf(value);
};

absl::string_view BytesOf(const Tensor& tensor) {
  return {reinterpret_cast<const char*>(tensor.data()),
          static_cast<size_t>(tensor.bytes())};
}

class Writer {
 public:
  // Large tensors for which `is_known` holds are written as their digests.
  using IsKnown = absl::FunctionRef<bool(const std::string&, const Tensor&)>;
  explicit Writer(IsKnown is_known) : is_known_(is_known) {}

  std::string& bytes() { return bytes_; }

  template <typename... T>
  void Write(const T&... values) {
    (Put(values), ...);
  }

 private:
  // Seven bits a byte, from the lowest.
  void Put(Number auto number) {
    auto bits = static_cast<uint64_t>(number);
    for (; bits >= 0x80; bits >>= 7) bytes_ += static_cast<char>(bits | 0x80);
    bytes_ += static_cast<char>(bits);
  }
  void Put(absl::string_view text) {
    Put(text.size());
    bytes_.append(text.data(), text.size());
  }
  void Put(const Record auto& value) {
    std::apply([this](const auto&... fields) { this->Write(fields...); },
               FieldsOf(value));
  }
  template <typename T>
  void Put(const std::vector<T>& items) {
    Put(items.size());
    for (const T& item : items) Put(item);
  }
  template <typename T>
  void Put(const std::optional<T>& value) {
    Put(value.has_value());
    if (value) Put(*value);
  }
  template <typename... T>
  void Put(const std::variant<T...>& value) {
    Put(value.index());
    std::visit([this](const auto& held) { this->Put(held); }, value);
  }

  void Put(const Index& index) {
    Write(index.constant(), index.terms().size());
    for (const Term& term : index.terms()) Put(term);
  }
  // An atom is spelled out once, and afterwards is its number, from 1.
  void Put(const AtomPtr& atom) {
    if (const auto found = atoms_.find(atom.get()); found != atoms_.end()) {
      return Put(found->second);
    }
    Write(0, atom->kind, atom->name, atom->a, atom->b);
    atoms_.emplace(atom.get(), atoms_.size() + 1);
  }
  void Put(const Shape& shape) { Write(shape.unranked_name(), shape.dims()); }
  void Put(const Attributes& attributes) { Put(attributes.entries()); }
  void Put(const Location& location) {
    Put(location.is_known());
    if (location.is_known()) {
      Write(location.file(), location.line(), location.node());
    }
  }
  void Put(const absl::Status& status) {
    Write(status.code(), status.message());
  }
  void Put(const Tensor& tensor) {
    Write(tensor.element(), tensor.dims());
    if (tensor.bytes() >= kLargeTensorBytes) {
      const std::string digest = Digest({BytesOf(tensor)});
      if (is_known_(digest, tensor)) return Write(true, digest);
    }
    Write(false, BytesOf(tensor));
  }

  IsKnown is_known_;
  std::string bytes_;
  absl::flat_hash_map<const Atom*, size_t> atoms_;
};

// After a fault it reads only zeros, which end every list and recursion.
class Reader {
 public:
  Reader(absl::string_view bytes, const Fingerprint& module)
      : rest_(bytes), module_(module) {}

  bool has_read_all() const { return is_sound_ && rest_.empty(); }

  template <typename T>
  T Read() {
    T value{};
    Get(value);
    return value;
  }

 private:
  void Fail() {
    is_sound_ = false;
    rest_ = {};
  }

  // Of things that take at least a byte each.
  size_t ReadCount() {
    const auto count = Read<size_t>();
    if (count > rest_.size()) Fail();
    return is_sound_ ? count : 0;
  }

  template <Number T>
  void Get(T& number) {
    uint64_t bits = 0;
    for (int shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<uint8_t>(rest_.front());
      rest_.remove_prefix(1);
      bits |= uint64_t{byte & 0x7Fu} << shift;
      number = static_cast<T>(bits);
      if (byte < 0x80) return;
    }
    number = T{};
    Fail();
  }
  // An enum that is a position in a table of `rows` rows.
  template <typename T>
  void GetRow(T& value, size_t rows) {
    const auto row = Read<size_t>();
    if (row >= rows) return Fail();
    value = static_cast<T>(row);
  }
  void Get(ElementType& element) { GetRow(element, kNumElementTypes); }
  void Get(Opcode& opcode) { GetRow(opcode, AllOps().size()); }
  void Get(Atom::Kind& kind) { GetRow(kind, Atom::kOverflow + 1); }
  void Get(absl::string_view& text) {
    const size_t length = ReadCount();
    text = rest_.substr(0, length);
    rest_.remove_prefix(length);
  }
  void Get(std::string& text) { text = std::string(Read<absl::string_view>()); }
  void Get(Record auto& value) {
    std::apply([this](auto&... fields) { (this->Get(fields), ...); },
               FieldsOf(value));
  }
  template <typename T>
  void Get(std::vector<T>& items) {
    // One at a time, since a false count must not cost memory.
    for (size_t left = ReadCount(); left > 0 && is_sound_; --left) {
      Get(items.emplace_back());
    }
  }
  template <typename T>
  void Get(std::optional<T>& value) {
    if (Read<bool>()) value = Read<T>();
  }
  template <typename... T>
  void Get(std::variant<T...>& value) {
    auto index = Read<size_t>();
    if (index >= sizeof...(T)) return Fail();
    ((index-- == 0 ? Get(value.template emplace<T>()) : void()), ...);
  }

  void Get(Index& index) {
    index = Read<int64_t>();
    for (const Term& term : Read<std::vector<Term>>()) {
      if (is_sound_) index = index + Index::Of(term);
    }
  }
  void Get(AtomPtr& atom) {
    const auto number = Read<size_t>();
    if (number > atoms_.size()) return Fail();
    if (number > 0) {
      atom = atoms_[number - 1];
      return;
    }
    if (depth_++ > kMaxDerivedIndexNesting) return Fail();
    const auto kind = Read<Atom::Kind>();
    const auto name = Read<absl::string_view>();
    const auto a = Read<Index>();
    atom = atoms_.emplace_back(Atom::Make(kind, name, a, Read<Index>()));
    --depth_;
    if (atom->depth > kMaxDerivedIndexNesting) Fail();
  }
  void Get(Shape& shape) {
    const auto name = Read<absl::string_view>();
    shape = Shape(Read<std::vector<Index>>());
    if (!name.empty()) shape = Shape::Unranked(name);
  }
  void Get(Attributes& attributes) {
    for (auto& [name, value] : Read<std::vector<Attributes::Entry>>()) {
      attributes.Set(name, std::move(value));
    }
  }
  void Get(Location& location) {
    if (!Read<bool>()) return;
    const auto file = Read<absl::string_view>();
    const int line = Read<int>();
    location = Location(file, line, Read<absl::string_view>());
  }
  void Get(absl::Status& status) {
    const auto code = Read<absl::StatusCode>();
    status = absl::Status(code, Read<absl::string_view>());
  }
  void Get(Tensor& tensor) {
    const auto element = Read<ElementType>();
    const auto dims = Read<std::vector<int64_t>>();
    const bool is_digest = Read<bool>();
    const auto bytes = Read<absl::string_view>();
    const int64_t size = CheckedBytes(element, dims).value_or(-1);
    if (is_digest) {
      const auto found = module_.tensors.find(std::string(bytes));
      if (found == module_.tensors.end() || found->second.bytes() != size) {
        return Fail();
      }
      tensor = found->second.Reinterpret(element, dims);
      return;
    }
    if (std::ssize(bytes) != size) return Fail();
    absl::StatusOr<Tensor> copy =
        Tensor::CopyOf({element, dims, const_cast<char*>(bytes.data())});
    if (!copy.ok()) return Fail();
    tensor = *std::move(copy);
  }

  absl::string_view rest_;
  const Fingerprint& module_;
  bool is_sound_ = true;
  std::vector<AtomPtr> atoms_;
  int depth_ = 0;
};

void WriteBlock(const Block& block, absl::flat_hash_map<Value, int>& numbers,
                Writer& out) {
  const auto define = [&](Value value) {
    numbers.emplace(value, static_cast<int>(numbers.size()));
    out.Write(value.name(), value.type());
  };
  out.Write(block.arguments().size());
  for (const Value argument : block.arguments()) define(argument);
  for (const Op& op : block) {
    out.Write(true, op.opcode(), op.attributes(), op.location(),
              op.num_operands(), op.num_regions(), op.num_results());
    for (const Value operand : op.operands()) out.Write(numbers[operand]);
    for (int i = 0; i < op.num_regions(); ++i) {
      WriteBlock(op.region(i), numbers, out);
    }
    for (int i = 0; i < op.num_results(); ++i) define(op.result(i));
  }
  out.Write(false);
}

}  // namespace

Fingerprint Fingerprint::Of(const Module& module) {
  Fingerprint fingerprint;
  const auto note = [&](const std::string& digest, const Tensor& tensor) {
    fingerprint.tensors.emplace(digest, tensor);
    return true;
  };
  Writer out(note);
  out.Write(module.globals(), module.functions().size());
  for (const auto& function : module.functions()) {
    out.Write(function->name(), function->output_names(),
              function->requirements(), function->defaults().size());
    for (const auto& [position, value] : function->defaults()) {
      out.Write(position, value);
    }
    absl::flat_hash_map<Value, int> numbers;
    WriteBlock(function->body(), numbers, out);
  }
  fingerprint.digest = Digest({out.bytes()});
  return fingerprint;
}

std::string EncodePlan(const Plan& plan, const Fingerprint& module) {
  const auto is_known = [&](const std::string& digest, const Tensor&) {
    return module.tensors.contains(digest);
  };
  Writer out(is_known);
  out.Write(plan);
  return std::move(out.bytes());
}

absl::StatusOr<Plan> DecodePlan(absl::string_view bytes,
                                const Fingerprint& module) {
  Reader in(bytes, module);
  Plan plan = in.Read<Plan>();
  if (in.has_read_all()) return plan;
  return absl::DataLossError("the compiled code does not belong to its graph");
}

}  // namespace graft
