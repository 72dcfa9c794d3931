// Calls a JAX function from C++, on the program's own memory and at two batch
// sizes. model.py exported the function and its weights.

#include <graft/graft.h>

#include <cmath>
#include <iostream>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace {

constexpr int64_t kFeatures = 4;
constexpr int64_t kHidden = 8;
constexpr int64_t kClasses = 3;

using Weights = std::map<std::string, graft::Tensor>;

// The same function of one row, to check against.
double Probability(Weights& weights, const float* x, int label) {
  double scores[kClasses] = {};
  for (int j = 0; j < kHidden; ++j) {
    double sum = 0;
    for (int i = 0; i < kFeatures; ++i) {
      sum += x[i] * weights["hidden"].GetReal(i * kHidden + j);
    }
    for (int k = 0; k < kClasses; ++k) {
      scores[k] += std::tanh(sum) * weights["out"].GetReal(j * kClasses + k);
    }
  }
  double total = 0;
  for (const double score : scores) total += std::exp(score);
  return std::exp(scores[label]) / total;
}

absl::Status Main() {
  GRAFT_ASSIGN_OR_RETURN(graft::Module module,
                         graft::ReadProgram("model.mlir"));
  GRAFT_ASSIGN_OR_RETURN(const graft::Executable predict,
                         graft::Compile(std::move(module)));
  for (const graft::Port& input : predict.signature().inputs) {
    std::cout << input.name << ": " << input.type.ToString() << "\n";
  }

  GRAFT_ASSIGN_OR_RETURN(const auto saved,
                         graft::ReadSafetensors("weights.safetensors"));
  graft::NamedInputs inputs(predict.signature());
  GRAFT_RETURN_IF_ERROR(inputs.SetAll(saved, "params"));
  Weights weights;
  for (const auto& [name, tensor] : saved) weights[name] = tensor;

  for (const int64_t batch : {1, 1000}) {
    std::vector<float> x(batch * kFeatures);
    for (size_t i = 0; i < x.size(); ++i) x[i] = std::sin(i);
    std::vector<float> y(batch * kClasses);
    GRAFT_RETURN_IF_ERROR(
        inputs.Set("x", graft::ViewOf(x.data(), {batch, kFeatures})));
    GRAFT_ASSIGN_OR_RETURN(const auto views, inputs.Views());
    GRAFT_RETURN_IF_ERROR(
        predict.Run(views, {graft::ViewOf(y.data(), {batch, kClasses})}));

    const double expected =
        Probability(weights, &x[(batch - 1) * kFeatures], kClasses - 1);
    std::cout << "batch " << batch << ": the last probability is " << y.back()
              << ", and should be " << expected << "\n";
    if (!(std::abs(y.back() - expected) < 1e-5)) {
      return absl::InternalError("they differ");
    }
  }
  return absl::OkStatus();
}

}  // namespace

int main() {
  const absl::Status status = Main();
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
