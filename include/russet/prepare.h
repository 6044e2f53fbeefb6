#pragma once

#include <cstdint>
#include <string>

#include "russet/fields.h"
#include "russet/model.h"
#include "russet/progress.h"
#include "russet/samples.h"

namespace russet {

struct PrepareOptions {
  /// The function and the precision must be those of later use. `cache` is ignored.
  ModelOptions model;
  ProgressCallback progress;

  RUSSET_FIELDS(model, progress)
};

/// Puts a model's prepared weights in the cache ahead of its first use, by running it once: on the
/// first of `samples` or, if that is null, on made-up inputs in their default shapes. Returns how
/// many bytes of them are there, which is 0 if too little preparing is needed to be worth keeping.
/// Unlike a run, this throws if the cache cannot be used.
int64_t prepare(const std::string& model, SampleSource* samples = nullptr,
                const PrepareOptions& options = {});

}  // namespace russet
