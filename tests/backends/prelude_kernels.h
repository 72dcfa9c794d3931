// Small functions over the CPU prelude, compiled many at a time.

#ifndef GRAFT_TESTS_BACKENDS_PRELUDE_KERNELS_H_
#define GRAFT_TESTS_BACKENDS_PRELUDE_KERNELS_H_

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "graft/backends/cpu/compiler.h"
#include "graft/backends/cpu/prelude.h"
#include "graft/backends/prelude.h"
#include "graft/ir/tensor.h"
#include "tests/support/testing.h"

namespace graft {

class KernelBatch {
 public:
  using Kernel = void(void* const* p, const int64_t* n);

  // `body` sees the parameters p and n.
  void Add(const std::string& body, std::function<void(Kernel*)> check) {
    absl::StrAppend(&source_, "extern \"C\" void k", cases_.size(),
                    "(void* const* p, const i64* n) {\n", body, "}\n");
    cases_.emplace_back(body, std::move(check));
  }

  // Computes `expression` of a, b and c over operands whose one size is a
  // multiple of `lanes`. One lane means scalars.
  void AddMap(const std::string& expression, int lanes,
              const std::vector<Tensor>& operands, ElementType result,
              const std::function<void(const Tensor&)>& check) {
    std::string body =
        absl::StrCat("for (i64 i = 0; i < n[0]; i += ", lanes, ") {\n");
    for (size_t k = 0; k < operands.size(); ++k) {
      absl::SubstituteAndAppend(
          &body,
          lanes == 1
              ? "auto $0 = Load<kInput>(($1*)p[$2] + i);\n"
              : "auto $0 = LoadVector<kInput, $3, false>(($1*)p[$2] + i);\n",
          "abc"[k], NameOf(operands[k].element()), k + 1, lanes);
    }
    absl::SubstituteAndAppend(
        &body,
        lanes == 1 ? "Store<kGlobal>(($0*)p[0] + i, $1);\n}\n"
                   : "StoreVector<kGlobal, false>(($0*)p[0] + i, $1);\n}\n",
        NameOf(result), expression);
    Add(body, [=](Kernel* kernel) {
      ASSERT_OK_AND_ASSIGN(const Tensor output,
                           Tensor::Zeros(result, operands[0].dims()));
      std::vector<void*> buffers = {output.data()};
      for (const Tensor& operand : operands) buffers.push_back(operand.data());
      kernel(buffers.data(), output.dims().data());
      check(output);
    });
  }

  // Runs the checks in the order that they were added.
  void CompileAndCheck() const {
    ASSERT_FALSE(cases_.empty());
    ASSERT_OK_AND_ASSIGN(const SharedLibrary library,
                         CompileForCpu(AddPrelude(CpuPrelude(), source_)));
    for (size_t i = 0; i < cases_.size(); ++i) {
      SCOPED_TRACE(cases_[i].first);
      Kernel* kernel = nullptr;
      ASSERT_OK(library.Find(absl::StrCat("k", i).c_str(), kernel));
      cases_[i].second(kernel);
    }
  }

 private:
  std::string source_;
  std::vector<std::pair<std::string, std::function<void(Kernel*)>>> cases_;
};

}  // namespace graft

#endif  // GRAFT_TESTS_BACKENDS_PRELUDE_KERNELS_H_
