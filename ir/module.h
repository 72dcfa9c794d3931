// Functions, and the module that holds a whole program.

#ifndef GRAFT_IR_MODULE_H_
#define GRAFT_IR_MODULE_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "graft/ir/index.h"
#include "graft/ir/location.h"
#include "graft/ir/op.h"
#include "graft/ir/tensor.h"
#include "graft/ir/type.h"

namespace graft {

class Builder;
class Module;

// A fact about sizes that could not be proved, and is checked at each call.
struct Requirement {
  enum Kind : uint8_t { kEqual, kAtMost, kSameShape };

  // As in "N == M", "3 <= N" or "[*a] == [2, N]".
  std::string ToString() const;

  Kind kind = kEqual;
  Index a = 0;  // For kEqual and kAtMost.
  Index b = 0;
  Shape first = {};  // For kSameShape, where one or both are unranked.
  Shape second = {};
  std::string message = {};  // What is wrong if it fails.
  Location location = {};
};

class Function {
 public:
  Function(Module& module, std::string name);
  Function(const Function&) = delete;
  Function& operator=(const Function&) = delete;

  Module& module() const { return *module_; }
  const std::string& name() const { return name_; }
  Block& body() const { return *body_; }

  // The inputs are the body's arguments, under their names. Each symbol of the
  // function is a whole dimension, or the unranked shape, of some input.
  const std::vector<Value>& inputs() const { return body_->arguments(); }
  // Values for inputs that the caller leaves out, by position.
  std::map<int, Tensor>& defaults() { return defaults_; }
  const std::map<int, Tensor>& defaults() const { return defaults_; }

  const std::vector<Value>& outputs() const { return body_->returned(); }
  // One for each output.
  std::vector<std::string>& output_names() { return output_names_; }
  const std::vector<std::string>& output_names() const { return output_names_; }

  const std::vector<Requirement>& requirements() const { return requirements_; }
  bool Requires(const Requirement& requirement) const;
  // Does nothing if the same fact is already required.
  void Require(Requirement requirement);

  // A name for a symbol or variable: `stem`, with a number if that is taken.
  std::string NewName(absl::string_view stem);
  // Keeps NewName from returning it. The builder does this for inputs' symbols
  // and for the variables that ops declare.
  void ReserveName(absl::string_view name);

  // The newest live builder of this function, which `a + b` adds its op with.
  Builder* builder() const { return builder_; }

 private:
  friend class Builder;
  friend class Module;

  Module* module_;
  std::string name_;
  std::unique_ptr<Block> body_;
  std::map<int, Tensor> defaults_;
  std::vector<std::string> output_names_;
  std::vector<Requirement> requirements_;
  std::set<std::string> required_facts_;
  // Each name in use, with the last number tried after it.
  std::map<std::string, int, std::less<>> names_;
  Builder* builder_ = nullptr;
};

// State that belongs to an executable and lasts from call to call.
struct Global {
  std::string name;
  Tensor initial_value;
};

// The RNG's counter (an i128[]) and key (a u64[], which the seed sets).
inline constexpr absl::string_view kRngStateName = "rng_state";
inline constexpr absl::string_view kRngSeedName = "rng_seed";
inline constexpr int64_t kInitialRngState = 0x7012395;

class Module {
 public:
  Module() = default;
  Module(Module&& other) noexcept { *this = std::move(other); }
  Module& operator=(Module&& other) noexcept;

  Function& AddFunction(std::string name);
  void EraseFunction(const Function& function);
  Function* FindFunction(absl::string_view name) const;
  const std::vector<std::unique_ptr<Function>>& functions() const {
    return functions_;
  }
  // The entry point: the function named "main", or else the first.
  Function& main() const;

  std::vector<Global>& globals() { return globals_; }
  const std::vector<Global>& globals() const { return globals_; }
  const Global* FindGlobal(absl::string_view name) const;

 private:
  std::vector<std::unique_ptr<Function>> functions_;
  std::map<std::string, Function*, std::less<>> functions_by_name_;
  std::vector<Global> globals_;
};

}  // namespace graft

#endif  // GRAFT_IR_MODULE_H_
