#pragma once

#include "ir/classic.h"
#include "russet/description.h"

namespace russet::ir {

/// The feature that holds a sequence.
Feature sequence_of(Labels items);

/// Gives as JSON text each sequence, and each dictionary but a classifier's scores. Their lengths
/// and keys change from sample to sample, so they fit no array, and agree only if they are equal.
Features with_collections_as_text(Features outputs, const Interface& interface);

}  // namespace russet::ir
