// The kernels, library calls and buffers of a scheduled program, as plain data.

#ifndef GRAFT_TOOLS_EXPLAIN_SURVEY_H_
#define GRAFT_TOOLS_EXPLAIN_SURVEY_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "graft/backends/printer/dialect.h"
#include "graft/ir/module.h"
#include "tools/explain/source_graph.h"

namespace graft::explain {

// Its figures hold for one set of sizes. A `node` is a position in the source
// graph, and -1 stands for no position.
struct Survey {
  struct Buffer {
    std::string kind;  // input, output, constant, global or scratch.
    std::string name;
    std::string type;
    std::string reason;
    int node = -1;
    double bytes = 0;
    int slot = -1;  // Scratch buffers with one slot share their memory.
  };

  // What one launch does with a buffer.
  struct Use {
    int buffer = 0;
    bool is_read = false;
    bool is_written = false;
    double bytes = 0;
    std::string parameter = {};  // Its name in the kernel's source.
  };

  // Something that the host does.
  struct Step {
    bool is_launch() const { return kind == "kernel" || kind == "library"; }
    double Bytes() const;
    double Operations() const;

    std::string kind;             // kernel, library, control or swap.
    std::string name;             // Kernels with equal source share one.
    std::string attributes = {};  // A kernel's schedule.
    Location location = {};
    int node = -1;
    int parent = -1;  // The control step that runs it, and from which region.
    int region = 0;

    // The variants of one kernel share the first one's position.
    int family = -1;
    std::string condition = {};
    bool is_chosen = true;

    std::vector<int> nodes = {};
    std::vector<Use> uses = {};
    std::vector<Buffer> arrays = {};  // Those inside a kernel.
    std::map<std::string, double> operations = {};
    bool depends_on_data = false;

    size_t instruction = 0;  // In the plan.
    std::string code = {};
    double blocks = 0;
    int threads_per_block = 1;

    // In one call, if the program was timed.
    double launches = 0;
    double seconds = 0;
  };

  std::vector<Step> steps;
  std::vector<Buffer> buffers;
};

// Of a function just before plan-buffers, while each buffer is still its own.
Survey TakeSurvey(const Function& function, const SourceGraph& graph,
                  const Bindings& symbols);
// Adds what the plan of that module decides: names, source and slots.
absl::Status AddPlan(const Module& module, const Dialect& dialect,
                     const Bindings& symbols, Survey& survey);

}  // namespace graft::explain

#endif  // GRAFT_TOOLS_EXPLAIN_SURVEY_H_
