#include "collector/sampling/request.hpp"

#include <algorithm>
#include <cmath>

#include "libcore/events/catalogue.hpp"
#include "libcore/events/machine.hpp"
#include "libcore/events/open_failure.hpp"

namespace mpitally::sampling {

events::Result<Request> request_for(const Settings& settings) {
  Request request{static_cast<std::uint32_t>(std::lround(std::min(settings.sample_rate, 1e6)))};
  const std::string& name = settings.sample_event;
  if (name.empty()) return request;

  const auto refuse = [&](const std::string& why) {
    return events::Refusal{events::Cause::unsupported,
                           "MPITALLY_SAMPLE_EVENT is '" + name + "': " + why};
  };
  const events::Catalogue catalogue("", "");
  const auto definition = catalogue.find(name);
  if (!definition) return refuse(catalogue.explain(name, definition.refusal()));
  if (definition->is_derived() || definition->inputs.size() != 1) {
    return refuse("only a single counter can be sampled, and it is " + definition->formula_text());
  }
  const events::Counter& counter = definition->inputs.front();
  if (events::happens_in_kernel(counter) || (counter.levels & events::user_level) == 0) {
    return refuse("it happens in the kernel, and only user mode is sampled");
  }
  if (events::uses_core_pmu(counter) && events::core_pmus().empty())
    return refuse(events::no_pmu_refusal().reason);
  return Request{request.rate,    name,           counter.type, counter.config,
                 counter.config1, counter.config2};
}

}  // namespace mpitally::sampling
