// Where the time of calls went.

#ifndef GRAFT_BACKENDS_PROFILE_H_
#define GRAFT_BACKENDS_PROFILE_H_

#include <cstddef>
#include <cstdint>
#include <map>

namespace graft {

// A call that is given one runs its kernels and library calls one at a time,
// and adds to their entries.
struct Profile {
  struct Entry {
    int64_t launches = 0;
    double seconds = 0;
  };

  // By position in Plan::instructions.
  std::map<size_t, Entry> entries;
};

}  // namespace graft

#endif  // GRAFT_BACKENDS_PROFILE_H_
