// The random-number ops, as docs/numerics.md defines them.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "graft/ir/interpreter/frame.h"

namespace graft::interpreter {
namespace {

// An integer scalar, read as unsigned.
absl::uint128 UnsignedValue(const Tensor& scalar) {
  const int unused = 128 - 8 * ByteWidth(scalar.element());
  return absl::uint128(scalar.GetInteger(0)) << unused >> unused;
}

// Returns the old value.
absl::StatusOr<absl::uint128> AdvanceState(Machine& machine,
                                           absl::uint128 delta) {
  GRAFT_ASSIGN_OR_RETURN(
      Datum state,
      machine.GlobalBuffer(kRngStateName, Type::Scalar(ElementType::kI128)));
  GRAFT_RETURN_IF_ERROR(state.NoteWrite(0, machine.clock));
  const absl::uint128 old = UnsignedValue(state.tensor);
  state.tensor.SetInteger(0, static_cast<absl::int128>(old + delta));
  return old;
}

std::array<uint32_t, 4> Philox(absl::uint128 counter, uint64_t key) {
  std::array<uint32_t, 4> c;
  for (int i = 0; i < 4; ++i) c[i] = static_cast<uint32_t>(counter >> (32 * i));
  auto k0 = static_cast<uint32_t>(key);
  auto k1 = static_cast<uint32_t>(key >> 32);
  for (int round = 0; round < 10; ++round) {
    const uint64_t p = uint64_t{0xD2511F53} * c[0];
    const uint64_t q = uint64_t{0xCD9E8D57} * c[2];
    c = {static_cast<uint32_t>(q >> 32) ^ c[1] ^ k0, static_cast<uint32_t>(q),
         static_cast<uint32_t>(p >> 32) ^ c[3] ^ k1, static_cast<uint32_t>(p)};
    k0 += 0x9E3779B9;
    k1 += 0xBB67AE85;
  }
  return c;
}

// Threefry2x32-20.
uint64_t Threefry(uint64_t counter, uint64_t key) {
  constexpr int kRotations[] = {13, 15, 26, 6, 17, 29, 16, 24};
  uint32_t k[3] = {static_cast<uint32_t>(key),
                   static_cast<uint32_t>(key >> 32)};
  k[2] = k[0] ^ k[1] ^ 0x1BD11BDA;
  uint32_t x = static_cast<uint32_t>(counter) + k[0];
  uint32_t y = static_cast<uint32_t>(counter >> 32) + k[1];
  for (uint32_t round = 1; round <= 20; ++round) {
    x += y;
    y = std::rotl(y, kRotations[(round - 1) % 8]) ^ x;
    if (round % 4 != 0) continue;
    x += k[round / 4 % 3];
    y += k[(round / 4 + 1) % 3] + round / 4;
  }
  return x | uint64_t{y} << 32;
}

// The words of one draw, in order.
class Stream {
 public:
  Stream(absl::uint128 counter, uint64_t key) : counter_(counter), key_(key) {}

  uint32_t Next32() {
    if (drawn_ % 4 == 0) block_ = Philox(counter_ + drawn_ / 4, key_);
    return block_[drawn_++ % 4];
  }
  uint64_t Next64() {
    const uint64_t low = Next32();
    return low | uint64_t{Next32()} << 32;
  }
  // In [0, 1).
  template <typename T>
  T NextUnit() {
    if constexpr (sizeof(T) == 4) {
      return static_cast<T>(Next32() >> 8) * 0x1p-24F;
    } else {
      return static_cast<T>(Next64() >> 11) * 0x1p-53;
    }
  }
  uint64_t drawn() const { return drawn_; }

 private:
  absl::uint128 counter_;
  uint64_t key_;
  uint64_t drawn_ = 0;
  std::array<uint32_t, 4> block_ = {};
};

void DrawIntegers(absl::int128 a, absl::int128 b, Stream& stream, Tensor& out) {
  const auto range = absl::uint128(b > a ? b - a : 0);
  for (int64_t i = 0; i < out.size(); ++i) {
    out.SetInteger(i, a + absl::Uint128High64(range * stream.Next64()));
  }
}

template <typename T>
void DrawUniform(T a, T b, Stream& stream, Tensor& out) {
  for (int64_t i = 0; i < out.size(); ++i) {
    const T u = stream.NextUnit<T>();
    out.SetReal(i, std::isinf(b - a) ? a * (1 - u) + b * u : a + u * (b - a));
    if (!(out.GetReal(i) < b)) out.SetReal(i, a);
  }
}

// The Box-Muller transform.
template <typename T>
void DrawNormal(T mean, T deviation, Stream& stream, Tensor& out) {
  for (int64_t i = 0; i < out.size(); i += 2) {
    const double remainder = 1 - stream.NextUnit<T>();
    const T radius = std::sqrt(-2 * static_cast<T>(std::log(remainder)));
    const double angle = 2 * std::numbers::pi_v<T> * stream.NextUnit<T>();
    const auto put = [&](int64_t position, double direction) {
      out.SetReal(position,
                  mean + deviation * (radius * static_cast<T>(direction)));
    };
    put(i, std::cos(angle));
    if (i + 1 < out.size()) put(i + 1, std::sin(angle));
  }
}

template <typename T>
void DrawFloats(const Op& op, const Frame& frame, Stream& stream, Tensor& out) {
  const bool normal = op.attributes().GetString("rng_distribution") == "NORMAL";
  const auto draw = normal ? DrawNormal<T> : DrawUniform<T>;
  draw(static_cast<T>(frame.Operand(op, 0).GetReal(0)),
       static_cast<T>(frame.Operand(op, 1).GetReal(0)), stream, out);
}

// These fill an unsigned tensor, and advance the state, whose first word is the
// key.
void PhiloxBits(absl::Span<uint64_t> state, Tensor& out) {
  const bool is_wide = state.size() == 3;
  absl::uint128 counter = absl::MakeUint128(state[is_wide ? 2 : 0], state[1]);
  Stream stream(counter, state[0]);
  for (int64_t i = 0; i < out.size(); ++i) {
    out.SetInteger(
        i, ByteWidth(out.element()) == 8 ? stream.Next64() : stream.Next32());
  }
  counter += (stream.drawn() + 3) / 4;
  state[1] = absl::Uint128Low64(counter);
  if (is_wide) state[2] = absl::Uint128High64(counter);
}

void ThreefryBits(absl::Span<uint64_t> state, Tensor& out) {
  if (ByteWidth(out.element()) == 8 || out.size() <= 1) {
    for (int64_t i = 0; i < out.size(); ++i) {
      out.SetInteger(i, Threefry(state[1]++, state[0]));
    }
    return;
  }
  // A block's two words are neighbours along one axis.
  const std::vector<int64_t>& dims = out.dims();
  auto axis = std::find_if(dims.begin(), dims.end(),
                           [](int64_t size) { return size % 2 == 0; });
  if (axis == dims.end()) axis = std::max_element(dims.begin(), dims.end());
  int64_t stride = 1;
  for (auto dim = axis + 1; dim != dims.end(); ++dim) stride *= *dim;
  for (int64_t i = 0; i < out.size(); ++i) {
    const int64_t along = i / stride % *axis;
    if (along % 2 == 1) continue;
    const uint64_t block = Threefry(state[1]++, state[0]);
    out.SetInteger(i, block);
    if (along + 1 < *axis) out.SetInteger(i + stride, block >> 32);
  }
}

}  // namespace

namespace run {

absl::Status Rng(const Op& op, Frame& frame) {
  Machine& machine = frame.machine();
  const ElementType type = op.result().element();
  GRAFT_ASSIGN_OR_RETURN(const auto dims, frame.ResultDims(op));
  GRAFT_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(type, dims));
  GRAFT_ASSIGN_OR_RETURN(
      const Datum seed,
      machine.GlobalBuffer(kRngSeedName, Type::Scalar(ElementType::kU64)));
  GRAFT_ASSIGN_OR_RETURN(const absl::uint128 counter, AdvanceState(machine, 0));
  Stream stream(counter, seed.tensor.As<uint64_t>()[0]);
  if (IsInteger(type)) {
    DrawIntegers(frame.Operand(op, 0).GetInteger(0),
                 frame.Operand(op, 1).GetInteger(0), stream, result);
  } else if (type == ElementType::kF64) {
    DrawFloats<double>(op, frame, stream, result);
  } else {
    DrawFloats<float>(op, frame, stream, result);
  }
  GRAFT_RETURN_IF_ERROR(AdvanceState(machine, stream.drawn()).status());
  return frame.Yield(op, std::move(result));
}

absl::Status RngBitGenerator(const Op& op, Frame& frame) {
  const Type& type = op.result(1).type();
  GRAFT_ASSIGN_OR_RETURN(const auto dims, frame.Evaluate(type.dims()));
  GRAFT_ASSIGN_OR_RETURN(
      Tensor bits,
      Tensor::Allocate(*TypeOfWidth(kUnsigned, ByteWidth(type.element)), dims));
  GRAFT_ASSIGN_OR_RETURN(const Tensor state,
                         Tensor::CopyOf(frame.Operand(op).view()));
  const bool is_threefry =
      op.attributes().GetString("rng_algorithm") == "THREE_FRY";
  (is_threefry ? ThreefryBits : PhiloxBits)(state.As<uint64_t>(), bits);
  return frame.Yield(op, Data{{state}, {bits.Reinterpret(type.element, dims)}});
}

absl::Status RngGetAndUpdateState(const Op& op, Frame& frame) {
  const absl::uint128 delta = op.num_operands() == 1
                                  ? UnsignedValue(frame.Operand(op))
                                  : op.attributes().GetInt("delta");
  GRAFT_ASSIGN_OR_RETURN(absl::uint128 state,
                         AdvanceState(frame.machine(), delta));
  GRAFT_ASSIGN_OR_RETURN(const auto dims, frame.ResultDims(op));
  GRAFT_ASSIGN_OR_RETURN(Tensor words,
                         Tensor::Allocate(op.result().element(), dims));
  const int width = 8 * ByteWidth(words.element());
  for (int64_t i = 0; i < words.size(); ++i) {
    const auto shift = static_cast<int>((words.size() - 1 - i) * width);
    words.SetInteger(i, static_cast<absl::int128>(state >> shift));
  }
  return frame.Yield(op, std::move(words));
}

}  // namespace run
}  // namespace graft::interpreter
