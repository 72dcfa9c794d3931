// What generated CPU code is written in: the *.prelude.h files of this folder.

#ifndef GRAFT_BACKENDS_CPU_PRELUDE_H_
#define GRAFT_BACKENDS_CPU_PRELUDE_H_

#include "absl/strings/string_view.h"

namespace graft {

absl::string_view CpuPrelude();

}  // namespace graft

#endif  // GRAFT_BACKENDS_CPU_PRELUDE_H_
