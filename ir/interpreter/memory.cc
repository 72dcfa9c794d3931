#include "graft/ir/interpreter/memory.h"

#include <algorithm>
#include <cstring>
#include <string>

#include "absl/strings/str_join.h"
#include "graft/ir/status.h"

namespace graft::interpreter {
namespace {

// As in "element [1, 2] of f32[3, 4]".
std::string Describe(const Tensor& tensor, int64_t position) {
  std::vector<int64_t> at(tensor.rank());
  for (int axis = tensor.rank() - 1; axis >= 0; --axis) {
    at[axis] = position % tensor.dims()[axis];
    position /= tensor.dims()[axis];
  }
  return absl::StrCat("element [", absl::StrJoin(at, ", "), "] of ",
                      tensor.type().ToString());
}

absl::Status Uninitialized(const Tensor& tensor, int64_t position) {
  return Invalid(Describe(tensor, position), " is used before it is written");
}

absl::Status Race(const Tensor& tensor, int64_t position,
                  absl::string_view other) {
  return Invalid("one parallel iteration writes ", Describe(tensor, position),
                 ", and another ", other,
                 " it; make that dimension a reduction");
}

absl::Status CheckPosition(const Tensor& tensor, int64_t position) {
  if (position >= 0 && position < tensor.size()) return absl::OkStatus();
  return Invalid("position ", position, " is out of bounds of ",
                 tensor.type().ToString());
}

History::Accesses& AccessesOf(History& history, int64_t byte) {
  if (history.accesses.empty()) history.accesses.resize(history.bytes);
  return history.accesses[byte];
}

}  // namespace

void Clock::EnterLoop() {
  ++now_;
  loops_.push_back({now_, now_});
}

bool Clock::IsConcurrent(Time time) const {
  return std::any_of(loops_.begin(), loops_.end(), [time](const Loop& loop) {
    return loop.start <= time && time < loop.iteration_start;
  });
}

absl::StatusOr<Datum> Datum::NewBuffer(ElementType element,
                                       absl::Span<const int64_t> dims,
                                       bool uninitialized) {
  GRAFT_ASSIGN_OR_RETURN(Tensor zeros, Tensor::Zeros(element, dims));
  auto history = std::make_shared<History>(History{zeros.bytes()});
  if (uninitialized) history->initialized.resize(zeros.bytes());
  return Datum{std::move(zeros), std::move(history)};
}

absl::StatusOr<Datum> Datum::WritableCopy() const {
  GRAFT_ASSIGN_OR_RETURN(Tensor copy, Tensor::CopyOf(tensor.view()));
  auto copy_history = std::make_shared<History>(History{copy.bytes()});
  if (history) copy_history->initialized = history->initialized;
  return Datum{std::move(copy), std::move(copy_history)};
}

Datum Datum::AsBuffer() const {
  if (history) return *this;
  return {tensor, std::make_shared<History>(
                      History{.bytes = tensor.bytes(), .read_only = true})};
}

absl::StatusOr<Datum> Datum::View(ElementType element,
                                  absl::Span<const int64_t> dims) const {
  GRAFT_ASSIGN_OR_RETURN(int64_t bytes, CheckedBytes(element, dims));
  if (bytes > history->bytes) {
    return Invalid("a view of ", bytes,
                   " bytes is out of bounds of a buffer of ", history->bytes);
  }
  return Datum{tensor.Reinterpret(element, dims), history};
}

absl::Status Datum::NoteRead(int64_t position, const Clock& clock) const {
  GRAFT_RETURN_IF_ERROR(CheckPosition(tensor, position));
  if (!history || history->read_only) return absl::OkStatus();
  if (!IsInitialized(position)) return Uninitialized(tensor, position);
  if (!clock.in_loop()) return absl::OkStatus();
  const int width = ByteWidth(tensor.element());
  for (int64_t byte = position * width; byte < (position + 1) * width; ++byte) {
    History::Accesses& last = AccessesOf(*history, byte);
    if (clock.IsConcurrent(last.write)) return Race(tensor, position, "reads");
    // Another iteration's read must stay, for a write in this one to find.
    if (!clock.IsConcurrent(last.read)) last.read = clock.now();
  }
  return absl::OkStatus();
}

absl::Status Datum::NoteWrite(int64_t position, const Clock& clock) const {
  GRAFT_RETURN_IF_ERROR(CheckPosition(tensor, position));
  if (history->read_only) return Invalid("the buffer is read-only");
  const int width = ByteWidth(tensor.element());
  for (int64_t byte = position * width; byte < (position + 1) * width; ++byte) {
    if (!history->initialized.empty()) history->initialized[byte] = true;
    if (!clock.in_loop()) continue;
    History::Accesses& last = AccessesOf(*history, byte);
    if (clock.IsConcurrent(last.write)) return Race(tensor, position, "writes");
    if (clock.IsConcurrent(last.read)) return Race(tensor, position, "reads");
    last.write = clock.now();
  }
  return absl::OkStatus();
}

bool Datum::IsInitialized(int64_t position) const {
  if (!history || history->initialized.empty()) return true;
  const int width = ByteWidth(tensor.element());
  const auto first = history->initialized.begin() + position * width;
  return std::find(first, first + width, false) == first + width;
}

void Datum::MarkUninitialized(int64_t position) {
  if (!history) history = std::make_shared<History>(History{tensor.bytes()});
  history->initialized.resize(history->bytes, true);
  const int width = ByteWidth(tensor.element());
  std::fill_n(history->initialized.begin() + position * width, width, false);
}

absl::Status Datum::CheckInitialized() const {
  if (!history || history->initialized.empty()) return absl::OkStatus();
  const auto begin = history->initialized.begin();
  const int64_t byte = std::find(begin, begin + tensor.bytes(), false) - begin;
  if (byte == tensor.bytes()) return absl::OkStatus();
  return Uninitialized(tensor, byte / ByteWidth(tensor.element()));
}

void CopyElement(const Tensor& from, int64_t from_position, const Tensor& to,
                 int64_t to_position) {
  const int width = ByteWidth(from.element());
  std::memcpy(to.data() + to_position * width,
              from.data() + from_position * width, width);
}

}  // namespace graft::interpreter
