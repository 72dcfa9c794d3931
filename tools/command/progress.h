// A line on the terminal that says what is taking long.

#ifndef GRAFT_TOOLS_COMMAND_PROGRESS_H_
#define GRAFT_TOOLS_COMMAND_PROGRESS_H_

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace graft::command {

// Once this has lived for half a second, standard error shows the activity and
// the seconds so far, if it is a terminal. The destructor erases the line.
class Progress {
 public:
  explicit Progress(std::string activity);
  ~Progress();

  void set_activity(std::string activity);
  // To standard output, above the line.
  absl::Status Print(absl::string_view text);

 private:
  void Draw();
  void Erase();

  std::mutex mutex_;
  std::condition_variable ended_;
  std::string activity_;
  bool is_shown_ = false;
  bool has_ended_ = false;
  std::thread drawer_;
};

}  // namespace graft::command

#endif  // GRAFT_TOOLS_COMMAND_PROGRESS_H_
