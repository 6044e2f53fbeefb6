#include "language/roles.h"

#include <algorithm>
#include <cctype>
#include <map>

#include "base/fail.h"
#include "russet/internal/spelling.h"
#include "russet/internal/text.h"

namespace russet::language {
namespace {

constexpr std::pair<std::string_view, Role> kUsualNames[] = {
    {"inputids", Role::tokens},
    {"tokenids", Role::tokens},
    {"tokens", Role::tokens},
    {"hiddenstates", Role::hidden},
    {"outputhiddenstates", Role::hidden},
    {"positionids", Role::positions},
    {"cacheposition", Role::positions},
    {"currentpos", Role::start},
    {"causalmask", Role::causal_mask},
    {"fullattentionmask", Role::causal_mask},
    {"slidingattentionmask", Role::sliding_mask},
    {"attentionmask", Role::padding_mask},
    {"updatemask", Role::update_mask},
    {"logits", Role::logits},
    {"outputlogits", Role::logits},
    {"tokenscores", Role::logits},
    {"argmaxidx", Role::argmax},
};

std::string_view spelling_of(Role role) {
  return split_names(spellings(role))[static_cast<size_t>(role)];
}

/// "inputids" for both "inputIds" and "input_ids".
std::string plain_name(std::string_view name) {
  std::string plain;
  for (const unsigned char c : name) {
    if (c != '_') plain += static_cast<char>(std::tolower(c));
  }
  return plain;
}

std::optional<Role> role_of(const FeatureDescription& feature, const NamedRoles& named) {
  for (const auto& [name, role] : named) {
    if (name == feature.name) return role;
  }
  const std::string plain = plain_name(feature.name);
  for (const auto& [name, role] : kUsualNames) {
    if (name != plain) continue;
    return role == Role::padding_mask && feature.shape.rank() > 2 ? Role::causal_mask : role;
  }
  return std::nullopt;
}

std::string remedy(std::string_view name, Role role) {
  return fmt::format(
      "name the model and its roles in a YAML file, as in 'roles: {{{}: {}}}', and give that", name,
      spelling_of(role));
}

/// Outputs such as "logits1" and "logits_2", by their numbers.
NamedRoles numbered_logits(const Interface& interface) {
  constexpr std::string_view kStem = "logits";
  std::map<std::pair<size_t, std::string>, std::string> by_number;
  for (const FeatureDescription& output : interface.outputs) {
    const std::string plain = plain_name(output.name);
    if (plain.starts_with(kStem) &&
        plain.find_first_not_of("0123456789", kStem.size()) == std::string::npos) {
      by_number[{plain.size(), plain}] = output.name;
    }
  }
  NamedRoles parts;
  for (const auto& [number, name] : by_number) parts.push_back({name, Role::logits});
  return parts;
}

}  // namespace

NamedRoles roles_of_inputs(const Interface& interface, const NamedRoles& named,
                           const Standing& standing) {
  const Role leading = standing.is_first ? Role::tokens : Role::hidden;
  NamedRoles roles;
  const auto has = [&](Role role) {
    return std::any_of(roles.begin(), roles.end(),
                       [&](const NamedRole& each) { return each.role == role; });
  };
  for (const FeatureDescription& input : interface.inputs) {
    std::optional<Role> role = role_of(input, named);
    const bool is_only = interface.inputs.size() == 1 && is_float(input.dtype) != standing.is_first;
    if (!role && (is_only || input.name == standing.handed)) role = leading;
    if (!role && input.optional) continue;
    if (!role || input.kind != FeatureKind::array) {
      const Role likely = is_float(input.dtype) ? Role::causal_mask : Role::positions;
      fail(ErrorCode::unsupported,
           "the role of the input '{}' ({} {}) is unclear; if this is a language model, {}",
           input.name, input.dtype, format_shapes(input),
           remedy(input.name, has(leading) ? likely : leading));
    }
    if (*role >= Role::logits || (*role <= Role::hidden && (*role != leading || has(leading)))) {
      fail(ErrorCode::unsupported,
           "the input '{}' cannot have the role '{}': {} part takes one input of '{}'", input.name,
           spelling_of(*role), standing.is_first ? "the first" : "a later", spelling_of(leading));
    }
    roles.insert(*role == leading ? roles.begin() : roles.end(), {input.name, *role});
  }
  if (!has(leading)) {
    fail(ErrorCode::unsupported, "no input has the role '{}'; {}", spelling_of(leading),
         remedy("NAME", leading));
  }
  return roles;
}

NamedRoles roles_of_outputs(const Interface& interface, const NamedRoles& named,
                            const Standing& standing) {
  const auto fits = [&](Role role) {
    return standing.is_last ? role >= Role::logits : role == Role::hidden;
  };
  NamedRoles found;
  for (const NamedRole& each : named) {
    for (const FeatureDescription& output : interface.outputs) {
      if (output.name != each.name || !fits(each.role)) continue;
      if (each.role != Role::logits) return {each};
      found.push_back(each);
    }
  }
  if (found.empty() && standing.is_last) found = numbered_logits(interface);
  if (!found.empty()) return found;
  for (const FeatureDescription& output : interface.outputs) {
    const std::optional<Role> role = role_of(output, {});
    if (role && fits(*role)) return {{output.name, *role}};
  }
  if (standing.is_last || interface.outputs.size() != 1) return {};
  return {{interface.outputs[0].name, Role::hidden}};
}

void refuse_outputs(const Interface& interface, Role role) {
  std::string names;
  for (const FeatureDescription& output : interface.outputs) {
    names += fmt::format("{}'{}'", names.empty() ? "" : ", ", output.name);
  }
  fail(ErrorCode::unsupported,
       "it is unclear which of the outputs ({}) has the role '{}'; if this is a language model, {}",
       names, spelling_of(role),
       remedy(interface.outputs.empty() ? "NAME" : interface.outputs[0].name, role));
}

}  // namespace russet::language
