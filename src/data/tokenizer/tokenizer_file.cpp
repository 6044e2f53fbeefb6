#include "data/tokenizer/tokenizer_file.h"

#include <algorithm>

#include "base/fail.h"
#include "base/limits.h"

namespace russet::data {
namespace {

/// Takes the parser's events.
class FileBuilder final : public nlohmann::json::json_sax_t {
 public:
  using Json = nlohmann::json;

  FileBuilder(TokenizerFile& file, std::string_view text) : file_(file), text_(text) {}

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_float(double value, const std::string& /*text*/) override { return add(value); }
  bool binary(binary_t& /*value*/) override { return add(nullptr); }

  bool number_integer(int64_t value) override {
    if (within_ != Within::vocabulary) return add(value);
    file_.vocabulary.add(key_, value);
    return true;
  }

  bool number_unsigned(uint64_t value) override {
    return number_integer(static_cast<int64_t>(std::min<uint64_t>(value, INT64_MAX)));
  }

  bool string(std::string& value) override {
    if (within_ == Within::pair) {
      add_half(value);
    } else if (within_ == Within::merges) {
      add_line(value);
    } else {
      add(std::move(value));
    }
    return true;
  }

  bool key(std::string& name) override {
    key_ = name;
    return true;
  }

  bool start_object(size_t /*size*/) override {
    const bool is_table = is_at_table("vocab");
    open(Json::object());
    if (is_table) within_ = Within::vocabulary;
    return true;
  }

  bool start_array(size_t /*size*/) override {
    if (within_ == Within::merges) {
      within_ = Within::pair;
      return true;
    }
    const bool is_table = is_at_table("merges");
    open(Json::array());
    if (is_table) within_ = Within::merges;
    return true;
  }

  bool end_object() override { return close(); }

  bool end_array() override {
    if (within_ != Within::pair) return close();
    end_merge();
    within_ = Within::merges;
    return true;
  }

  bool parse_error(size_t position, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    require(!text_.empty(), "this file is empty");
    require(!text_.starts_with("version https://git-lfs"),
            "this is only a Git LFS pointer; fetch the file itself");
    require(!text_.starts_with("\xFF\xFE") && !text_.starts_with("\xFE\xFF"),
            "this file is in UTF-16; save it as UTF-8");
    require(position <= text_.size(), "this file is cut short: its JSON does not end");
    fail(ErrorCode::bad_model, "this is not a tokenizer.json: it is not valid JSON at byte {}",
         position);
  }

 private:
  enum class Within { settings, vocabulary, merges, pair };

  bool is_at_table(std::string_view name) const {
    return open_.size() == 2 && is_in_model_ && key_ == name;
  }

  Json& place(Json value) {
    require(within_ != Within::vocabulary, "the id of the token '{}' is not a whole number", key_);
    require(within_ == Within::settings, "model.merges[{}] must be two tokens", merge_count_);
    if (open_.empty()) return file_.settings = std::move(value);
    Json& parent = *open_.back();
    if (parent.is_array()) return parent.emplace_back(std::move(value));
    require(!parent.contains(key_), "the key '{}' is given twice", key_);
    return parent[key_] = std::move(value);
  }

  bool add(Json value) {
    place(std::move(value));
    return true;
  }

  void open(Json container) {
    if (open_.size() == 1) is_in_model_ = key_ == "model" && container.is_object();
    open_.push_back(&place(std::move(container)));
    check_limit(Limit::nesting, std::ssize(open_), "levels of JSON are nested");
  }

  bool close() {
    open_.pop_back();
    within_ = Within::settings;
    return true;
  }

  void add_half(std::string_view token) {
    file_.merges.text += token;
    file_.merges.ends.push_back(file_.merges.text.size());
  }

  /// Older files write a merge as a line of merges.txt.
  void add_line(std::string_view line) {
    if (line.starts_with("#version")) return;
    for (size_t space = 0; (space = line.find(' ')) != line.npos; line.remove_prefix(space + 1)) {
      add_half(line.substr(0, space));
    }
    add_half(line);
    end_merge();
  }

  void end_merge() {
    require(file_.merges.ends.size() == 2 * merge_count_ + 3, "model.merges[{}] must be two tokens",
            merge_count_);
    ++merge_count_;
  }

  TokenizerFile& file_;
  std::string_view text_;
  std::vector<Json*> open_;
  std::string key_;
  Within within_ = Within::settings;
  bool is_in_model_ = false;
  size_t merge_count_ = 0;
};

}  // namespace

TokenizerFile::TokenizerFile(std::string_view text) {
  FileBuilder builder(*this, text);
  nlohmann::json::sax_parse(text, &builder);
}

}  // namespace russet::data
