// Data to test a program on, and a comparison for its results.

#ifndef GRAFT_IR_SAMPLE_TENSORS_H_
#define GRAFT_IR_SAMPLE_TENSORS_H_

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "graft/ir/tensor.h"

namespace graft {

// Floats and both complex parts lie in [low, high). Integers cover their type.
// A tensor of that size must fit in memory.
Tensor RandomTensor(ElementType element, const std::vector<int64_t>& dims,
                    uint64_t seed, double low, double high);

// Fails unless the types are equal and each element is within
// tolerance * max(1, |expected|). Integers, NaNs and infinities must match. A
// tolerance of 0 also compares the signs of zeros.
absl::Status CompareTensors(const Tensor& actual, const Tensor& expected,
                            double tolerance = 0);

}  // namespace graft

#endif  // GRAFT_IR_SAMPLE_TENSORS_H_
