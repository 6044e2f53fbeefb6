#include "data/tokenizer/section.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "data/tokenizer/utf8.h"

namespace russet::data {

Section::Section(const nlohmann::json& value, std::string name)
    : value_(&value), name_(std::move(name)) {}

bool Section::is_null() const { return value_->is_null(); }

Section Section::operator[](std::string_view key) const {
  static const nlohmann::json missing;
  expect(value_->is_object(), "an object");
  const auto found = value_->find(std::string(key));
  return Section(found != value_->end() ? *found : missing,
                 fmt::format("{}{}{}", name_, name_.empty() ? "" : ".", key));
}

std::vector<Section> Section::items() const {
  expect(value_->is_array(), "a list");
  std::vector<Section> items;
  for (const nlohmann::json& item : *value_) {
    items.emplace_back(item, fmt::format("{}[{}]", name_, items.size()));
  }
  return items;
}

const std::string& Section::text() const {
  expect(value_->is_string(), "text");
  return value_->get_ref<const std::string&>();
}

const std::string& Section::character() const {
  expect(is_one_character(text()), "one character");
  return text();
}

bool Section::flag(std::optional<bool> if_null) const {
  if (is_null() && if_null) return *if_null;
  expect(value_->is_boolean(), "true or false");
  return value_->get<bool>();
}

double Section::number() const {
  expect(value_->is_number(), "a number");
  return value_->get<double>();
}

int32_t Section::count() const {
  expect(value_->is_number_integer() && number() >= 0 && number() <= INT32_MAX,
         "a whole number from 0 to 2147483647");
  return value_->get<int32_t>();
}

std::vector<Section> Section::steps(std::string_view list) const {
  constexpr size_t kMostSteps = 64;
  if (is_null()) return {};
  if (type() != "Sequence") return {*this};
  allow_only({"type", list});
  std::vector<Section> all;
  for (const Section& item : (*this)[list].items()) {
    for (Section& step : item.steps(list)) all.push_back(std::move(step));
    if (all.size() > kMostSteps) refuse("a longer Sequence", fmt::format("{} steps", kMostSteps));
  }
  return all;
}

void Section::allow_only(std::initializer_list<std::string_view> keys) const {
  expect(value_->is_object(), "an object");
  for (auto entry = value_->begin(); entry != value_->end(); ++entry) {
    if (entry->is_null() || std::find(keys.begin(), keys.end(), entry.key()) != keys.end())
      continue;
    fail(ErrorCode::unsupported, "the setting {} is not supported", (*this)[entry.key()].name());
  }
}

void Section::refuse(std::string_view what, std::string_view supported) const {
  fail(ErrorCode::unsupported, "{}: {} is not supported; Russet takes {}", name_, what, supported);
}

void Section::expect(bool condition, std::string_view kind) const {
  if (condition) return;
  require(!is_null(), "{} is missing", name_);
  fail(ErrorCode::bad_model, "{} must be {}", name_, kind);
}

void Growth::multiply(double factor, const Section& step) {
  constexpr int kMostGrowth = 512;
  product_ *= std::max(factor, 1.0);
  if (product_ <= kMostGrowth) return;
  step.refuse("a step that can lengthen text so much", fmt::format("{} times in all", kMostGrowth));
}

}  // namespace russet::data
