#include "russet/cache.h"

#include "api/backends.h"
#include "api/inputs.h"
#include "base/fail.h"
#include "base/heartbeat.h"
#include "data/made_up.h"
#include "runtime/session.h"
#include "russet/prepare.h"

namespace russet {

int64_t prepare(const std::string& model, SampleSource* samples, const PrepareOptions& options) {
  PrepareOptions chosen = options;
  const Heartbeat heartbeat(chosen.progress);
  int64_t total = 0;
  const backend::Caching caching{.options = CacheOptions::from_environment(),
                                 .on_failure = [](const Error& error) { throw error; },
                                 .on_entry = [&](int64_t bytes) { total += bytes; }};
  if (caching.options.size_limit == 0) {
    fail(ErrorCode::bad_argument, "the cache is turned off, since RUSSET_CACHE_SIZE is 0");
  }
  const ir::Model loaded = api::read_to_run(model, chosen.model, chosen.progress);
  runtime::SessionOptions opened = api::open_backend(chosen.model);
  opened.caching = caching;
  const runtime::Session session(loaded, opened);
  runtime::States states = session.make_states();
  session.run(data::first_or_made_up_inputs(session.interface(), samples),
              {.states = &states, .progress = &chosen.progress});
  return total;
}

}  // namespace russet
