#include "tools/command/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "tools/command/io.h"

namespace graft::command {
namespace {

constexpr std::chrono::milliseconds kQuietTime(500);
constexpr std::chrono::milliseconds kInterval(100);
constexpr char kEraseLine[] = "\r\x1B[K";

bool CanRedraw() {
  return isatty(STDERR_FILENO) &&
         absl::NullSafeStringView(std::getenv("TERM")) != "dumb";
}

// A line that wraps can't be erased, and a file's name may hold escapes.
std::string FitToTerminal(std::string line) {
  winsize size = {};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  line.resize(
      std::min<size_t>(line.size(), size.ws_col > 0 ? size.ws_col - 1 : 79));
  std::replace_if(line.begin(), line.end(), absl::ascii_iscntrl, '?');
  return line;
}

}  // namespace

Progress::Progress(std::string activity) : activity_(std::move(activity)) {
  if (CanRedraw()) drawer_ = std::thread([this] { Draw(); });
}

Progress::~Progress() {
  if (!drawer_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    has_ended_ = true;
    Erase();
  }
  ended_.notify_one();
  drawer_.join();
}

void Progress::set_activity(std::string activity) {
  const std::lock_guard lock(mutex_);
  activity_ = std::move(activity);
}

absl::Status Progress::Print(absl::string_view text) {
  if (text.empty()) return absl::OkStatus();
  const std::lock_guard lock(mutex_);
  Erase();
  return command::Print(text);
}

void Progress::Draw() {
  const auto start = std::chrono::steady_clock::now();
  std::unique_lock lock(mutex_);
  while (!ended_.wait_for(lock, is_shown_ ? kInterval : kQuietTime,
                          [&] { return has_ended_; })) {
    const std::chrono::duration<double> elapsed =
        std::chrono::steady_clock::now() - start;
    absl::FPrintF(stderr, "%s%s", kEraseLine,
                  FitToTerminal(absl::StrFormat("[%.1f s] %s", elapsed.count(),
                                                activity_)));
    is_shown_ = true;
  }
}

void Progress::Erase() {
  if (std::exchange(is_shown_, false)) std::fputs(kEraseLine, stderr);
}

}  // namespace graft::command
