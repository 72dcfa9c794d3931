#include "graft/ir/module.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"

namespace graft {

std::string Requirement::ToString() const {
  if (kind == kSameShape)
    return absl::StrCat(first.ToString(), " == ", second.ToString());
  return absl::StrCat(a.ToString(),
                      kind == kEqual ? " == " : " <= ", b.ToString());
}

Function::Function(Module& module, std::string name)
    : module_(&module),
      name_(std::move(name)),
      body_(std::make_unique<Block>(*this)) {}

bool Function::Requires(const Requirement& requirement) const {
  if (required_facts_.contains(requirement.ToString())) return true;
  if (requirement.kind == Requirement::kAtMost) return false;
  const Requirement mirrored = {requirement.kind, requirement.b, requirement.a,
                                requirement.second, requirement.first};
  return required_facts_.contains(mirrored.ToString());
}

void Function::Require(Requirement requirement) {
  if (Requires(requirement)) return;
  required_facts_.insert(requirement.ToString());
  requirements_.push_back(std::move(requirement));
}

std::string Function::NewName(absl::string_view stem) {
  const auto [entry, is_new] = names_.emplace(stem, 0);
  if (is_new) return entry->first;
  while (true) {
    std::string name = absl::StrCat(stem, ++entry->second);
    if (names_.emplace(name, 0).second) return name;
  }
}

void Function::ReserveName(absl::string_view name) { names_.emplace(name, 0); }

Module& Module::operator=(Module&& other) noexcept {
  functions_ = std::move(other.functions_);
  functions_by_name_ = std::move(other.functions_by_name_);
  globals_ = std::move(other.globals_);
  for (const auto& function : functions_) function->module_ = this;
  return *this;
}

Function& Module::AddFunction(std::string name) {
  Function& function = *functions_.emplace_back(
      std::make_unique<Function>(*this, std::move(name)));
  functions_by_name_.emplace(function.name(), &function);
  return function;
}

void Module::EraseFunction(const Function& function) {
  functions_by_name_.erase(function.name());
  // From the back, where erasing moves the fewest others.
  const auto found =
      std::find_if(functions_.rbegin(), functions_.rend(),
                   [&](const auto& f) { return f.get() == &function; });
  if (found != functions_.rend()) functions_.erase(std::next(found).base());
}

Function* Module::FindFunction(absl::string_view name) const {
  const auto found = functions_by_name_.find(name);
  return found == functions_by_name_.end() ? nullptr : found->second;
}

Function& Module::main() const {
  Function* named = FindFunction("main");
  return named != nullptr ? *named : *functions_.front();
}

const Global* Module::FindGlobal(absl::string_view name) const {
  for (const Global& global : globals_) {
    if (global.name == name) return &global;
  }
  return nullptr;
}

}  // namespace graft
