// Watches the rules that fire inside passes, whoever wrote them.

#ifndef GRAFT_REWRITE_ENGINE_RULE_OBSERVER_H_
#define GRAFT_REWRITE_ENGINE_RULE_OBSERVER_H_

#include <functional>
#include <utility>

#include "absl/strings/string_view.h"
#include "graft/ir/op.h"

namespace graft {

// While it lives, it hears of each rewrite that the driver makes on its thread,
// before the root is erased. The driver's own two are named below.
class RuleObserver {
 public:
  using Listener = std::function<void(absl::string_view rule, const Op& root)>;
  static constexpr absl::string_view kFolding = "fold-constants";
  static constexpr absl::string_view kNumbering = "reuse-equal-op";

  // `on_offer` hears of each rule that a driver is given, fire or not.
  explicit RuleObserver(Listener listener,
                        std::function<void(absl::string_view)> on_offer = {})
      : listener_(std::move(listener)),
        on_offer_(std::move(on_offer)),
        outer_(std::exchange(newest_, this)) {}
  RuleObserver(const RuleObserver&) = delete;
  RuleObserver& operator=(const RuleObserver&) = delete;
  ~RuleObserver() { newest_ = outer_; }

  static void Notify(absl::string_view rule, const Op& root) {
    if (newest_ != nullptr) newest_->listener_(rule, root);
  }
  static void Offer(absl::string_view rule) {
    if (newest_ != nullptr && newest_->on_offer_) newest_->on_offer_(rule);
  }

 private:
  static inline thread_local RuleObserver* newest_ = nullptr;

  Listener listener_;
  std::function<void(absl::string_view)> on_offer_;
  RuleObserver* outer_;
};

}  // namespace graft

#endif  // GRAFT_REWRITE_ENGINE_RULE_OBSERVER_H_
