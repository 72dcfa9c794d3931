// What one compilation did, taken down as its passes run.

#ifndef GRAFT_TOOLS_EXPLAIN_RECORDING_H_
#define GRAFT_TOOLS_EXPLAIN_RECORDING_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "graft/rewrite/pass.h"
#include "tools/explain/source_graph.h"
#include "tools/explain/survey.h"

namespace graft::explain {

struct Recording {
  struct Firings {
    int64_t count = 0;
    std::set<int> nodes;
  };

  // The program as it was read, or after a pass.
  struct Stage {
    std::string name;
    std::map<std::string, Firings, std::less<>> rules = {};
    double seconds = 0;
    int64_t ops = 0;
    std::string text = {};  // Empty if it is that of the stage before.
  };

  // These two are set beforehand.
  Bindings symbols;
  bool keeps_stages = false;

  std::string target = {};
  SourceGraph graph = {};
  std::vector<Stage> stages = {};
  Survey survey = {};
  // The median of a whole call with no profile; 0 if there was no run.
  double call_seconds = 0;
  std::string device = {};
};

// The default pipeline, with passes that also fill `recording`.
Pipeline RecordingPipeline(Recording& recording);

}  // namespace graft::explain

#endif  // GRAFT_TOOLS_EXPLAIN_RECORDING_H_
