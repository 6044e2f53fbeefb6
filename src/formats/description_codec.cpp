#include "formats/description_codec.h"

#include <map>

#include "base/fail.h"
#include "formats/feature_codec.h"
#include "formats/protobuf.h"
#include "formats/schema.h"

namespace russet::formats {
namespace {

namespace model = field::model_description;
namespace function = field::function_description;

/// ModelDescription and FunctionDescription both hold an interface, under different field numbers.
struct InterfaceFields {
  int inputs;
  int outputs;
  int states;
  int label;
  int scores;
};
constexpr InterfaceFields kModelFields = {model::kInput, model::kOutput, model::kState,
                                          model::kPredictedFeatureName,
                                          model::kPredictedProbabilitiesName};
constexpr InterfaceFields kFunctionFields = {function::kInput, function::kOutput, function::kState,
                                             function::kPredictedFeatureName,
                                             function::kPredictedProbabilitiesName};

std::vector<FeatureDescription> decode_features(Message& message, int number) {
  std::vector<FeatureDescription> features;
  std::map<std::string, size_t> positions;
  for (const std::string_view encoded : message.repeated(number)) {
    FeatureDescription feature = decode_feature(encoded);
    // The converter repeats an output that a network returns twice.
    const auto [first, is_new] = positions.emplace(feature.name, features.size());
    require(is_new || features[first->second] == feature,
            "the description lists '{}' twice, in different ways", feature.name);
    if (is_new) features.push_back(std::move(feature));
  }
  return features;
}

Interface decode_interface(Message& message, const InterfaceFields& fields) {
  return {.inputs = decode_features(message, fields.inputs),
          .outputs = decode_features(message, fields.outputs),
          .states = decode_features(message, fields.states),
          .label_output = message.text(fields.label),
          .scores_output = message.text(fields.scores)};
}

Metadata decode_metadata(Message& message) {
  return {.summary = message.text(field::metadata::kShortDescription),
          .version = message.text(field::metadata::kVersionString),
          .author = message.text(field::metadata::kAuthor),
          .license = message.text(field::metadata::kLicense),
          .user_defined = message.text_map(field::metadata::kUserDefined)};
}

Message::Map by_name(Message& parent, int number, int name_field) {
  Message::Map named;
  for (const std::string_view encoded : parent.repeated(number)) {
    named[Message(encoded).bytes(name_field)] = encoded;
  }
  return named;
}

void encode_interface(const Interface& interface, const InterfaceFields& fields, Message& original,
                      MessageWriter& out) {
  const auto encode_features = [&](int number, const std::vector<FeatureDescription>& features) {
    Message::Map originals = by_name(original, number, field::feature_description::kName);
    for (const FeatureDescription& feature : features) {
      out.bytes(number, encode_feature(feature, originals[feature.name]));
    }
  };
  encode_features(fields.inputs, interface.inputs);
  encode_features(fields.outputs, interface.outputs);
  encode_features(fields.states, interface.states);
  out.text(fields.label, interface.label_output).text(fields.scores, interface.scores_output);
  original.bytes(fields.label);
  original.bytes(fields.scores);
}

std::string encode_function(const Interface& interface, Message original) {
  original.bytes(function::kName);
  MessageWriter out;
  out.text(function::kName, interface.function);
  encode_interface(interface, kFunctionFields, original, out);
  return out.fields(original.rest()).take();
}

std::string encode_metadata(const Metadata& metadata, Message original) {
  MessageWriter out;
  out.text(field::metadata::kShortDescription, metadata.summary)
      .text(field::metadata::kVersionString, metadata.version)
      .text(field::metadata::kAuthor, metadata.author)
      .text(field::metadata::kLicense, metadata.license);
  for (const auto& [key, value] : metadata.user_defined) {
    out.map_entry(field::metadata::kUserDefined, key, value);
  }
  decode_metadata(original);
  return out.fields(original.rest()).take();
}

}  // namespace

Description decode_description(std::string_view encoded) {
  Message message(encoded);
  Description description;
  for (const std::string_view bytes : message.repeated(model::kFunctions)) {
    Message entry(bytes);
    description.interfaces.push_back(decode_interface(entry, kFunctionFields));
    description.interfaces.back().function = entry.text(function::kName);
  }
  if (description.interfaces.empty()) {
    description.interfaces.push_back(decode_interface(message, kModelFields));
  }
  description.default_function = message.text(model::kDefaultFunctionName);
  Message metadata = message.message(model::kMetadata);
  description.metadata = decode_metadata(metadata);
  return description;
}

std::string encode_description(const Description& description, std::string_view original) {
  Message old(original);
  Message::Map old_functions = by_name(old, model::kFunctions, function::kName);
  const std::vector<Interface>& interfaces = description.interfaces;
  const bool single = interfaces.size() == 1 && interfaces[0].function.empty();

  MessageWriter out;
  encode_interface(single ? interfaces[0] : Interface(), kModelFields, old, out);
  if (!single) {
    for (const Interface& interface : interfaces) {
      out.bytes(model::kFunctions,
                encode_function(interface, Message(old_functions[interface.function])));
    }
  }
  old.bytes(model::kDefaultFunctionName);
  out.text(model::kDefaultFunctionName, description.default_function)
      .text(model::kMetadata, encode_metadata(description.metadata, old.message(model::kMetadata)));
  return out.fields(old.rest()).take();
}

}  // namespace russet::formats
