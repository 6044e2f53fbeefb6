#include "formats/yaml.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cctype>
#include <limits>
#include <optional>
#include <set>
#include <sstream>

#include "base/fail.h"
#include "base/mapped_file.h"
#include "base/suggest.h"
#include "russet/internal/numbers.h"

namespace russet::formats {
namespace {

// An alias may be recursive, or expand to far more than the file's size suggests.
constexpr int kMaxDepth = 16;
constexpr int kMaxValues = 1'000'000;

Yaml convert(const YAML::Node& node, Yaml value, int depth, int& values);

/// A map's own keys override those that it merges, and earlier merged maps override later ones.
void convert_entries(const YAML::Node& node, Yaml& map, int depth, int& values) {
  std::set<std::string> keys;
  std::vector<Yaml> merged;
  for (const auto& pair : node) {
    const Yaml head = {.key = pair.first.Scalar(), .line = pair.first.Mark().line + 1};
    if (!pair.first.IsScalar()) head.refuse("a key must be a plain word or name");
    Yaml entry = convert(pair.second, head, depth + 1, values);
    if (!keys.insert(entry.key).second) entry.refuse(fmt::format("'{}' is given twice", entry.key));
    if (entry.key != "<<") {
      map.children.push_back(std::move(entry));
    } else {
      merged = entry.kind == Yaml::Kind::list ? entry.children : std::vector{entry};
    }
  }
  for (const Yaml& source : merged) {
    for (const Yaml& entry : source.entries()) {
      if (keys.insert(entry.key).second) map.children.push_back(entry);
    }
  }
}

/// `value` comes with its key and its line.
Yaml convert(const YAML::Node& node, Yaml value, int depth, int& values) {
  if (depth > kMaxDepth || ++values > kMaxValues) value.refuse("too much is nested here");
  if (node.IsScalar()) {
    value.kind = Yaml::Kind::scalar;
    value.scalar = node.Scalar();
  } else if (node.IsSequence()) {
    value.kind = Yaml::Kind::list;
    const Yaml head = {.key = value.key, .line = value.line};
    for (const YAML::Node& item : node)
      value.children.push_back(convert(item, head, depth + 1, values));
  } else if (node.IsMap()) {
    value.kind = Yaml::Kind::map;
    convert_entries(node, value, depth, values);
  }
  return value;
}

/// yaml-cpp decodes the text and takes CRLF, but not the lone CR that YAML allows as well.
std::string with_line_feeds(std::string text) {
  // The zeros among the first bytes tell UTF-8, UTF-16 and UTF-32 apart.
  const std::string_view start = std::string_view(text).substr(0, 4);
  size_t width = start.find('\0') == std::string::npos ? 1 : 2;
  if (start.find(std::string(2, '\0')) != std::string::npos) width = 4;
  const auto is_char = [&](size_t i, char wanted) {
    if (i + width > text.size()) return false;
    const std::string_view unit = std::string_view(text).substr(i, width);
    return unit.find(wanted) != std::string::npos &&
           std::count(unit.begin(), unit.end(), '\0') + 1 == std::ssize(unit);
  };
  for (size_t i = 0; i < text.size(); i += width) {
    if (is_char(i, '\r') && !is_char(i + width, '\n')) text[text.find('\r', i)] = '\n';
  }
  return text;
}

/// At a token that it cannot parse, such as a stray comma, yaml-cpp returns empty documents
/// forever. This throws when it stops advancing.
class StallDetector : public YAML::EventHandler {
 public:
  static void check(const std::string& text) {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    for (StallDetector detector; parser.HandleNextDocument(detector);) {
    }
  }

 private:
  using Mark = const YAML::Mark&;
  using Text = const std::string&;
  using Style = YAML::EmitterStyle::value;

  void OnDocumentStart(Mark mark) override {
    if (mark.pos == start_) throw YAML::ParserException(mark, "a stray character");
    start_ = mark.pos;
  }
  void OnDocumentEnd() override {}
  void OnNull(Mark, YAML::anchor_t) override {}
  void OnAlias(Mark, YAML::anchor_t) override {}
  void OnScalar(Mark, Text, YAML::anchor_t, Text) override {}
  void OnSequenceStart(Mark, Text, YAML::anchor_t, Style) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(Mark, Text, YAML::anchor_t, Style) override {}
  void OnMapEnd() override {}

  std::optional<int> start_;
};

Yaml parse(const std::string& text) {
  std::vector<YAML::Node> documents;
  try {
    StallDetector::check(text);
    documents = YAML::LoadAll(text);
  } catch (const YAML::Exception& error) {
    std::string_view hint;
    if (text.find("\u00A0") != std::string::npos) hint = "; replace the no-break spaces in it";
    if (text.find("\n\t") != std::string::npos) hint = "; indent with spaces, not tabs";
    Yaml{.line = error.mark.line + 1}.refuse(
        fmt::format("this is not YAML: {}{}", error.msg, hint));
  }
  Yaml root;
  int values = 0;
  for (const YAML::Node& document : documents) {
    if (document.IsNull()) continue;
    const Yaml head = {.line = document.Mark().line + 1};
    if (root.kind != Yaml::Kind::null) head.refuse("a second document starts here");
    root = convert(document, head, 0, values);
  }
  return root;
}

}  // namespace

void Yaml::refuse(std::string_view message) const {
  fail(ErrorCode::bad_argument, "line {}: {}", line, message);
}

void Yaml::refuse_value(std::string_view needed) const {
  std::string found = fmt::format("'{:.60}'", scalar);
  if (kind == Kind::null) found = "empty";
  if (kind == Kind::list) found = "a list";
  if (kind == Kind::map) found = "a map";
  refuse(fmt::format("{} must be {}, not {}", key.empty() ? "the file" : "'" + key + "'", needed,
                     found));
}

void Yaml::refuse_key(const std::vector<std::string_view>& known) const {
  refuse(fmt::format("unknown key '{}'; {}", key, suggest(key, known)));
}

void Yaml::refuse_choice(const std::vector<std::string_view>& words) const {
  refuse(fmt::format("'{}' cannot be '{}'; {}", key, scalar, suggest(scalar, words)));
}

const std::vector<Yaml>& Yaml::entries() const {
  if (kind != Kind::map && kind != Kind::null) refuse_value("a map of 'key: value' lines");
  return children;
}

const Yaml* Yaml::find(std::string_view name) const {
  for (const Yaml& entry : entries()) {
    if (entry.key == name) return &entry;
  }
  return nullptr;
}

void Yaml::allow_only(const std::vector<std::string_view>& keys) const {
  for (const Yaml& entry : entries()) {
    if (std::find(keys.begin(), keys.end(), entry.key) == keys.end()) entry.refuse_key(keys);
  }
}

bool Yaml::is(std::string_view word) const {
  return std::equal(
      scalar.begin(), scalar.end(), word.begin(), word.end(),
      [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); });
}

bool Yaml::flag() const {
  if (is("true") || is("yes") || is("on")) return true;
  if (is("false") || is("no") || is("off")) return false;
  refuse_value("true or false");
}

int Yaml::integer(int min) const {
  int value = 0;
  if (read_number(scalar, value) && value >= min) return value;
  refuse_value(fmt::format("a whole number from {} to {}", min, std::numeric_limits<int>::max()));
}

double Yaml::number(double min, double max) const {
  double value = 0;
  if (read_number(scalar, value) && value >= min && value <= max) return value;
  refuse_value(fmt::format("a number from {} to {}", min, max));
}

Yaml parse_yaml(std::string_view text) { return parse(with_line_feeds(std::string(text))); }

Yaml read_yaml(const std::string& path) { return parse_yaml(MappedFile(path).text()); }

}  // namespace russet::formats
