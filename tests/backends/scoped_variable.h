// Sets an environment variable for a while.

#ifndef GRAFT_TESTS_BACKENDS_SCOPED_VARIABLE_H_
#define GRAFT_TESTS_BACKENDS_SCOPED_VARIABLE_H_

#include <cstdlib>
#include <optional>
#include <string>

namespace graft {

class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value) : name_(name) {
    if (const char* old = getenv(name)) old_ = old;
    setenv(name, value.c_str(), 1);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() {
    old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_);
  }

 private:
  const char* name_;
  std::optional<std::string> old_;
};

}  // namespace graft

#endif  // GRAFT_TESTS_BACKENDS_SCOPED_VARIABLE_H_
