#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "formats/neural_network/graph.h"
#include "russet/custom.h"

namespace russet::formats::nn {

/// The value that each name holds at some point of a network. A layer may overwrite one.
using BlobsByName = std::map<std::string, Blob>;

/// Lowers a network's layers, with their branches and loops, starting from `blobs` and updating
/// them. `results` are the names that the caller will read.
void lower_layers(std::string_view network, const std::vector<std::string>& results,
                  const CustomFunctions& custom, Graph& graph, BlobsByName& blobs);

/// The first output of the last layer that has one, or nothing.
std::string last_output_of(std::string_view network);

}  // namespace russet::formats::nn
