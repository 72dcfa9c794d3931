// Dot products, convolutions and Fourier transforms, as plain sums. Floats are
// summed in double precision, and rounded once.

#include <complex>
#include <numbers>
#include <numeric>
#include <utility>

#include "graft/ir/interpreter/elementwise.h"
#include "graft/ir/interpreter/frame.h"
#include "graft/ir/interpreter/movement.h"
#include "graft/ir/linear_algebra.h"

namespace graft::interpreter {
namespace {

using Complex = std::complex<double>;

// Sums products of the elements of two tensors, into the elements of a third.
class ProductSum {
 public:
  static absl::StatusOr<ProductSum> Of(const Tensor& a, const Tensor& b,
                                       ElementType element, const Ints& dims) {
    const ElementType wide = IsComplex(element) ? ElementType::kC128
                             : IsFloat(element) ? ElementType::kF64
                                                : element;
    ProductSum sum;
    GRAFT_ASSIGN_OR_RETURN(sum.a_, Converted(a, wide));
    GRAFT_ASSIGN_OR_RETURN(sum.b_, Converted(b, wide));
    GRAFT_ASSIGN_OR_RETURN(sum.result_, Tensor::Allocate(element, dims));
    sum.a_data_ = sum.a_.data();
    sum.b_data_ = sum.b_.data();
    sum.wide_ = wide;
    return sum;
  }

  // A negative position in a stands for a zero.
  void Add(int64_t in_a, int64_t in_b) {
    if (wide_ == ElementType::kF64) {
      real_ += Product<double>(in_a, in_b);
    } else if (wide_ == ElementType::kC128) {
      complex_ += Product<Complex>(in_a, in_b);
    } else if (in_a >= 0) {
      integer_ += static_cast<uint64_t>(a_.GetInteger(in_a)) *
                  static_cast<uint64_t>(b_.GetInteger(in_b));
    }
  }

  // Stores the sum so far, and starts another.
  void Store(int64_t position) {
    if (IsFloat(RealPartOf(wide_))) {
      result_.SetReal(position, real_ + complex_.real(), complex_.imag());
    } else {
      result_.SetInteger(
          position, wide_ == ElementType::kBool ? integer_ != 0 : integer_);
    }
    complex_ = real_ = 0;
    integer_ = 0;
  }

  const Tensor& result() const { return result_; }

 private:
  template <typename T>
  T Product(int64_t in_a, int64_t in_b) const {
    return (in_a < 0 ? T() : reinterpret_cast<const T*>(a_data_)[in_a]) *
           reinterpret_cast<const T*>(b_data_)[in_b];
  }

  Tensor a_;
  Tensor b_;
  Tensor result_;
  const std::byte* a_data_ = nullptr;
  const std::byte* b_data_ = nullptr;
  ElementType wide_ = ElementType::kF64;
  double real_ = 0;
  Complex complex_;
  uint64_t integer_ = 0;
};

int64_t StrideOf(const Tensor& x, int64_t axis) {
  return std::accumulate(x.dims().begin() + axis + 1, x.dims().end(),
                         int64_t{1}, std::multiplies<>());
}

// The position in x of each combination of coordinates along `axes`.
Ints Positions(const Tensor& x, const Ints& axes) {
  for (const int64_t axis : axes) {
    if (x.dims()[axis] == 0) return {};
  }
  Ints positions = {0};
  for (const int64_t axis : axes) {
    const int64_t stride = StrideOf(x, axis);
    Ints longer;
    for (const int64_t start : positions) {
      for (int64_t i = 0; i < x.dims()[axis]; ++i)
        longer.push_back(start + i * stride);
    }
    positions = std::move(longer);
  }
  return positions;
}

int64_t CoordinateOf(const Tensor& x, int64_t position, int64_t axis) {
  return position / StrideOf(x, axis) % x.dims()[axis];
}

// Where each element of the window of an output's element lies in the input,
// at batch and feature 0; or -1 for padding, and the holes of a dilation.
Ints WindowAt(const ConvOptions& o, const Ints& padding, const Tensor& input,
              const Tensor& kernel, const Tensor& output, int64_t position) {
  Ints window = {0};
  for (size_t d = 0; d < o.strides.size(); ++d) {
    const int64_t taps = kernel.dims()[o.kernel.spatial[d]];
    const int64_t stride = StrideOf(input, o.input.spatial[d]);
    const int64_t first =
        CoordinateOf(output, position, o.output.spatial[d]) * o.strides[d] -
        padding[2 * d];
    Ints longer;
    for (const int64_t start : window) {
      for (int64_t k = 0; k < taps; ++k) {
        const int64_t dilated =
            first +
            (o.reversal[d] != 0 ? taps - 1 - k : k) * o.kernel_dilation[d];
        const int64_t i = dilated / o.input_dilation[d];
        const bool exists = start >= 0 && dilated >= 0 &&
                            dilated % o.input_dilation[d] == 0 &&
                            i < input.dims()[o.input.spatial[d]];
        longer.push_back(exists ? start + i * stride : -1);
      }
    }
    window = std::move(longer);
  }
  return window;
}

// The transform of c128 data along one axis, of `length` points, of which
// `kept` are returned. An axis that is shorter is half a Hermitian sequence.
absl::StatusOr<Tensor> Dft(const Tensor& x, int axis, int64_t length,
                           int64_t kept, bool inverse) {
  Ints dims = x.dims();
  const int64_t given = std::exchange(dims[axis], kept);
  GRAFT_ASSIGN_OR_RETURN(Tensor y, Tensor::Allocate(x.element(), dims));
  std::vector<Complex> roots(length);
  const double scale = inverse ? 1 / static_cast<double>(length) : 1;
  for (int64_t i = 0; i < length; ++i) {
    const long double angle = 2 * std::numbers::pi_v<long double> * i / length;
    // Quarter turns are exact.
    const auto part = [&](long double value) {
      return static_cast<double>(4 * i % length == 0 ? std::round(value)
                                                     : value);
    };
    roots[i] = {part(std::cos(angle)),
                part(std::sin(inverse ? angle : -angle))};
  }
  const int64_t stride = StrideOf(x, axis);
  for (int64_t position = 0; position < y.size(); ++position) {
    const Complex* line = x.As<Complex>().data() + position % stride +
                          position / stride / kept * given * stride;
    const int64_t k = position / stride % kept;
    Complex sum;
    for (int64_t j = 0; j < length; ++j) {
      sum += roots[j * k % length] *
             (j < given ? line[j * stride] : conj(line[(length - j) * stride]));
    }
    y.As<Complex>()[position] = sum * scale;
  }
  return y;
}

}  // namespace

namespace run {

absl::Status DotGeneral(const Op& op, Frame& frame) {
  const Tensor& a = frame.Operand(op, 0);
  const Tensor& b = frame.Operand(op, 1);
  GRAFT_ASSIGN_OR_RETURN(const Ints dims, frame.ResultDims(op));
  if (a.size() == 0 || b.size() == 0)
    return frame.Yield(op, Tensor::Zeros(op.result().element(), dims));
  GRAFT_ASSIGN_OR_RETURN(ProductSum sum,
                         ProductSum::Of(a, b, op.result().element(), dims));
  const DotAxes left = DotAxes::Of(op.attributes(), "lhs");
  const DotAxes right = DotAxes::Of(op.attributes(), "rhs");
  const Ints a_batch = Positions(a, left.batching);
  const Ints b_batch = Positions(b, right.batching);
  const Ints a_terms = Positions(a, left.contracting);
  const Ints b_terms = Positions(b, right.contracting);
  const Ints rows = Positions(a, left.Free(a.rank()));
  const Ints columns = Positions(b, right.Free(b.rank()));
  int64_t position = 0;
  for (size_t i = 0; i < a_batch.size(); ++i) {
    for (const int64_t row : rows) {
      for (const int64_t column : columns) {
        for (size_t k = 0; k < a_terms.size(); ++k)
          sum.Add(a_batch[i] + row + a_terms[k],
                  b_batch[i] + column + b_terms[k]);
        sum.Store(position++);
      }
    }
  }
  return frame.Yield(op, sum.result());
}

absl::Status Convolution(const Op& op, Frame& frame) {
  const Tensor& input = frame.Operand(op, 0);
  const Tensor& kernel = frame.Operand(op, 1);
  const ConvOptions o = ConvOptions::Of(op.attributes());
  GRAFT_ASSIGN_OR_RETURN(const Ints padding, frame.Evaluate(o.padding));
  GRAFT_ASSIGN_OR_RETURN(const Ints dims, frame.ResultDims(op));
  GRAFT_ASSIGN_OR_RETURN(
      ProductSum sum,
      ProductSum::Of(input, kernel, op.result().element(), dims));
  const Tensor& output = sum.result();
  const Ints taps = Positions(kernel, o.kernel.spatial);
  const Ints depths = Positions(kernel, {o.kernel.feature});
  const int64_t input_depth = StrideOf(input, o.input.feature);
  for (int64_t position = 0; position < output.size(); ++position) {
    const int64_t feature = CoordinateOf(output, position, o.output.feature);
    const auto group_among = [&](int64_t groups) {
      return feature / (dims[o.output.feature] / groups);
    };
    const int64_t batch = group_among(o.batch_groups) * dims[o.output.batch] +
                          CoordinateOf(output, position, o.output.batch);
    const int64_t in_input =
        batch * StrideOf(input, o.input.batch) +
        group_among(o.feature_groups) * std::ssize(depths) * input_depth;
    const int64_t in_kernel = feature * StrideOf(kernel, o.kernel.batch);
    const Ints window = WindowAt(o, padding, input, kernel, output, position);
    for (size_t k = 0; k < window.size(); ++k) {
      for (int64_t c = 0; c < std::ssize(depths); ++c) {
        sum.Add(window[k] < 0 ? -1 : in_input + window[k] + c * input_depth,
                in_kernel + taps[k] + depths[c]);
      }
    }
    sum.Store(position);
  }
  return frame.Yield(op, output);
}

absl::Status Gemm(const Op& op, Frame& frame) {
  const Attributes& flags = op.attributes();
  GRAFT_ASSIGN_OR_RETURN(
      const Ints dims,
      frame.Evaluate(std::vector{flags.GetIndex("batch"), flags.GetIndex("m"),
                                 flags.GetIndex("n")}));
  GRAFT_ASSIGN_OR_RETURN(const int64_t terms,
                         frame.Evaluate(flags.GetIndex("k")));
  GRAFT_ASSIGN_OR_RETURN(const Ints a,
                         frame.Evaluate(flags.GetIndexes("a_strides")));
  GRAFT_ASSIGN_OR_RETURN(const Ints b,
                         frame.Evaluate(flags.GetIndexes("b_strides")));
  const Data buffers = frame[op.operands()];
  const Tensor& c = buffers[2].tensor;
  const Clock& clock = frame.machine().clock;
  GRAFT_ASSIGN_OR_RETURN(
      ProductSum sum,
      ProductSum::Of(buffers[0].tensor, buffers[1].tensor, c.element(), dims));
  for (int64_t position = 0; position < c.size(); ++position) {
    const int64_t batch = position / dims[2] / dims[1];
    for (int64_t k = 0; k < terms; ++k) {
      const int64_t in_a =
          batch * a[0] + position / dims[2] % dims[1] * a[1] + k * a[2];
      const int64_t in_b = batch * b[0] + k * b[1] + position % dims[2] * b[2];
      GRAFT_RETURN_IF_ERROR(buffers[0].NoteRead(in_a, clock));
      GRAFT_RETURN_IF_ERROR(buffers[1].NoteRead(in_b, clock));
      sum.Add(in_a, in_b);
    }
    sum.Store(position);
    GRAFT_RETURN_IF_ERROR(buffers[2].NoteWrite(position, clock));
    CopyElement(sum.result(), position, c, position);
  }
  return absl::OkStatus();
}

absl::Status Fft(const Op& op, Frame& frame) {
  GRAFT_ASSIGN_OR_RETURN(const Ints dims, frame.ResultDims(op));
  GRAFT_ASSIGN_OR_RETURN(Tensor result,
                         Tensor::Allocate(op.result().element(), dims));
  if (result.size() == 0) return frame.Yield(op, result);
  const Ints& lengths = op.attributes().GetInts("fft_length");
  const bool inverse = op.attributes().GetString("fft_type")[0] == 'I';
  GRAFT_ASSIGN_OR_RETURN(Tensor x,
                         Converted(frame.Operand(op), ElementType::kC128));
  // The last axis comes last, because only then is IRFFT's half Hermitian.
  int axis = x.rank() - static_cast<int>(lengths.size());
  for (const int64_t length : lengths) {
    if (axis == x.rank() - 1 && !IsComplex(result.element())) {
      // These frequencies are their own conjugates, and taken to be real.
      GRAFT_ASSIGN_OR_RETURN(x, Tensor::CopyOf(x.view()));
      for (int64_t i = 0; i < x.size(); ++i) {
        if (2 * (i % x.dims().back()) % length == 0) x.SetReal(i, x.GetReal(i));
      }
    }
    GRAFT_ASSIGN_OR_RETURN(x, Dft(x, axis, length, dims[axis], inverse));
    ++axis;
  }
  for (int64_t i = 0; i < x.size(); ++i)
    result.SetReal(i, x.GetReal(i), x.GetImag(i));
  return frame.Yield(op, result);
}

}  // namespace run
}  // namespace graft::interpreter
