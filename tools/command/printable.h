// Names come from files, and must not be able to command a terminal.

#ifndef GRAFT_TOOLS_COMMAND_PRINTABLE_H_
#define GRAFT_TOOLS_COMMAND_PRINTABLE_H_

#include <string>

#include "absl/strings/string_view.h"

namespace graft::command {

// Spells control characters as C does, as in \n and \x1b.
std::string Printable(absl::string_view text);
// Likewise, but keeps a message's own line breaks, which an indent follows.
std::string PrintableMessage(absl::string_view message);

}  // namespace graft::command

#endif  // GRAFT_TOOLS_COMMAND_PRINTABLE_H_
