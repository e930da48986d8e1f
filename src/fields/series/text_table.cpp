// Tables of text, whose fields libcsv parses. They are separated by commas, semicolons, tabs, bars
// or runs of blanks, whichever the first row has. The names of the columns are in that row, in the
// last comment before it, between bars as IPAC writes them, or nowhere.

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <fstream>

#include "fields/series/table.hpp"
#include "io/endings.hpp"
#include "nufft/errors.hpp"

#if NUFFT_LIBCSV
#include <csv.h>
#endif

namespace nufft::series {
namespace {

namespace fs = std::filesystem;
using Fields = std::vector<std::string>;

constexpr std::string_view comment_marks = "#%\\!";

#if NUFFT_LIBCSV
/// Splits one line. With a blank for the separator, a run of blanks is one separator.
class Splitter {
 public:
  Splitter() { csv_init(&parser_, CSV_STRICT | CSV_STRICT_FINI); }
  Splitter(const Splitter&) = delete;
  Splitter& operator=(const Splitter&) = delete;
  ~Splitter() { csv_free(&parser_); }

  /// False for a quotation mark out of place.
  bool split(std::string line, char separator, Fields& fields) {
    const auto add = [](void* letters, std::size_t size, void* list) {
      static_cast<Fields*>(list)->emplace_back(size == 0 ? "" : static_cast<const char*>(letters),
                                               size);
    };
    if (separator == ' ') std::ranges::replace(line, '\t', ' ');
    fields.clear();
    csv_set_delim(&parser_, separator);
    const bool is_whole =
        csv_parse(&parser_, line.data(), line.size(), add, nullptr, &fields) == line.size();
    const bool is_closed = csv_fini(&parser_, add, nullptr, &fields) == 0;
    if (separator == ' ') std::erase(fields, "");
    return is_whole && is_closed;
  }

 private:
  csv_parser parser_{};
};
#else
struct Splitter {
  static bool split(const std::string& /*line*/, char /*separator*/, Fields& /*fields*/) {
    throw InputError(fmt::format("tables of text need {}, which this nufft was built without; {}",
                                 text_table_format.missing_library, text_table_format.remedy));
  }
};
#endif

std::string_view trimmed(std::string_view text, std::string_view blanks = " \t") {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

/// NaN for a limit such as ">17.2", and for the words that stand for no value; nothing for other
/// text.
std::optional<double> parse_number(const std::string& field) {
  const std::string_view text = std::string_view(field).substr(field.starts_with('+') ? 1 : 0);
  double number = NAN;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ptr ==
      text.data() + text.size())
    return number;
  if (field.starts_with('<') || field.starts_with('>'))
    return parse_number(field.substr(std::min(field.find_first_not_of("<>= "), field.size())))
               ? std::optional<double>(NAN)
               : std::nullopt;
  // Fortran writes exponents with a D.
  if (const auto mark = field.find_first_of("Dd");
      mark != field.npos && mark > 0 &&
      std::isdigit(static_cast<unsigned char>(field[mark - 1])) != 0 &&
      field.find_first_not_of("0123456789+-", mark + 1) == field.npos)
    return parse_number(std::string(field).replace(mark, 1, "e"));
  for (const char* word : {"na", "n/a", "#n/a", "null", "none", "-", "--", "...", "indef"}) {
    if (strcasecmp(field.c_str(), word) == 0) return NAN;
  }
  return std::nullopt;
}

bool is_number(const std::string& field) { return !std::isnan(parse_number(field).value_or(NAN)); }

char separator_of(std::string_view row) {
  bool is_quoted = false;
  std::string bare;
  for (const char letter : row) {
    is_quoted = is_quoted != (letter == '"');
    bare += is_quoted ? 'x' : letter;
  }
  const auto has = [&](std::string_view text) { return bare.find(text) != bare.npos; };
  if (has(";")) return ';';
  if (has("|")) return '|';
  // Tabs among blanks only line the columns up, and mark no empty field.
  const bool is_aligned = has("\t\t") || has(" \t") || has("\t ") || has("  ") ||
                          (has(" ") && bare.find_first_not_of("0123456789.eE+- \t") == bare.npos);
  if (has("\t") && !is_aligned) return '\t';
  return has(",") ? ',' : ' ';
}

class TextTable {
 public:
  explicit TextTable(const fs::path& file) : file_(file), text_(fs::file_size(file), '\0') {
    if (!std::ifstream(file, std::ios::binary).read(text_.data(), std::ssize(text_)))
      throw InputError(fmt::format("cannot read {}", file.string()));
    if (text_.find('\0') != text_.npos)
      throw InputError(fmt::format("{} is not text in UTF-8, but perhaps UTF-16; save it as UTF-8",
                                   file.string()));
    if (text_.starts_with("\xef\xbb\xbf")) at_ = 3;
    skip_titles();
    read_names();
  }

  std::vector<Column> read(std::span<const ColumnName> wanted) {
    std::vector<std::size_t> places;
    std::vector<Column> columns;
    for (std::size_t index = 0; index < (wanted.empty() ? names_.size() : wanted.size()); ++index) {
      places.push_back(wanted.empty() ? index : find_column(file_, names_, wanted[index]));
      columns.push_back({names_[places.back()]});
    }
    for (; has_row_; next_row()) {
      // Spreadsheets leave separators at the ends of rows.
      while (fields_.size() > names_.size() && fields_.back().empty()) fields_.pop_back();
      if (fields_.size() != names_.size())
        refuse(fmt::format("has {} fields, but the table has {} columns", fields_.size(),
                           names_.size()));
      for (std::size_t index = 0; index < columns.size(); ++index)
        add(columns[index], fields_[places[index]], wanted.empty() ? nullptr : &wanted[index]);
    }
    return columns;
  }

 private:
  [[noreturn]] void refuse(std::string_view problem) const {
    throw InputError(fmt::format("{}: line {} {}", file_.string(), line_number_, problem));
  }

  void add(Column& column, const std::string& field, const ColumnName* wanted) const {
    if (wanted != nullptr && wanted->is_label) return column.labels.push_back(field);
    const std::optional<double> number = parse_number(field);
    if (!number && wanted != nullptr) {
      refuse(fmt::format("has \"{:.40}\" for {}, which is no number{}", field, wanted->key,
                         field.find(',') == field.npos ? "" : "; write decimals with a point"));
    }
    column.is_text = column.is_text || !number;
    column.numbers.push_back(number.value_or(NAN));
  }

  std::string_view next_line() {
    const auto end = std::find_if(text_.begin() + static_cast<std::ptrdiff_t>(at_), text_.end(),
                                  [](char letter) { return letter == '\n' || letter == '\r'; });
    const std::string_view line(text_.data() + at_, std::to_address(end));
    at_ += line.size();
    at_ += text_.compare(at_, 2, "\r\n") == 0 ? 2 : 1;
    ++line_number_;
    return line;
  }

  void next_row() {
    for (has_row_ = false; !has_row_ && at_ < text_.size();) {
      std::string_view line = next_line();
      const std::string_view bare = trimmed(line);
      if (bare.empty()) continue;
      if (bare.starts_with('|') || comment_marks.find(bare.front()) != bare.npos) {
        if (separator_ == 0) comments_.push_back(bare);
        continue;
      }
      if (line.find('"') == line.npos)
        line = line.substr(0, std::min(line.find(" #"), line.find("\t#")));
      if (separator_ == 0) separator_ = separator_of(trimmed(line));
      if (!splitter_.split(std::string(line), separator_, fields_))
        refuse("has a quotation mark out of place");
      has_row_ = true;
      is_row_quoted_ = bare.starts_with('"');
    }
  }

  /// Passes over lines at the top that are split otherwise than the first row of numbers, or that
  /// fill less than half of its columns.
  void skip_titles() {
    struct Row {
      std::pair<std::size_t, std::int64_t> start;
      char separator;
      std::int64_t filled;
    };
    std::vector<Row> rows;
    bool has_numbers = false;
    for (has_row_ = true; has_row_ && !has_numbers && rows.size() < 12; separator_ = 0) {
      const auto start = std::pair(at_, line_number_);
      next_row();
      rows.push_back({start, separator_, std::ssize(fields_) - std::ranges::count(fields_, "")});
      has_numbers = has_row_ && std::ranges::count_if(fields_, is_number) > 1;
    }
    const auto is_title = [&](const Row& row) {
      const bool by_blanks =
          std::isblank(row.separator) != 0 && std::isblank(rows.back().separator) != 0;
      return has_numbers && ((row.separator != rows.back().separator && !by_blanks) ||
                             2 * row.filled <= rows.back().filled);
    };
    std::tie(at_, line_number_) = std::ranges::find_if_not(rows, is_title)->start;
    comments_.clear();
  }

  /// Up to two rows under the header that hold units, dashes or types, and no number.
  void skip_units() {
    const auto is_word = [](const std::string& field) {
      return !parse_number(field) && field.find(',') == field.npos;
    };
    for (int row = 0; row < 2 && has_row_; ++row) {
      if (std::ranges::any_of(fields_, is_number) || std::ranges::none_of(fields_, is_word)) return;
      next_row();
    }
  }

  /// A header has words where the row after it has numbers, or has no number at all.
  void read_names() {
    next_row();
    if (!has_row_) throw InputError(fmt::format("{} has no rows", file_.string()));
    const Fields first = fields_;
    const bool names_are_quoted = is_row_quoted_;
    const auto after_first = std::pair(at_, line_number_);
    next_row();
    bool has_number = false, has_word = false, is_header = false;
    for (std::size_t index = 0; index < first.size(); ++index) {
      const std::optional<double> own = parse_number(first[index]);
      has_number =
          has_number || (own && !std::isnan(*own)) || first[index].find(',') != std::string::npos;
      has_word = has_word || !own;
      is_header = is_header || (!own && has_row_ && index < fields_.size() &&
                                !std::isnan(parse_number(fields_[index]).value_or(NAN)));
    }
    if (is_header || (has_word && !has_number)) {
      names_ = first;
      skip_units();
      // R gives no name to its column of row names.
      if (has_row_ && fields_.size() == names_.size() + 1 && !fields_.back().empty() &&
          names_are_quoted)
        names_.insert(names_.begin(), "");
      return;
    }
    std::tie(at_, line_number_) = after_first;
    fields_ = first;
    has_row_ = true;
    take_names_from_comments();
  }

  void take_names_from_comments() {
    const auto bars =
        std::ranges::find_if(comments_, [](std::string_view line) { return line[0] == '|'; });
    if (bars != comments_.end()) comments_ = {*bars};
    for (auto line = comments_.rbegin(); line != comments_.rend(); ++line) {
      const std::string_view words = trimmed(*line, " \t#%\\!|-=");
      if (words.empty()) continue;
      const char separator = line->starts_with('|') ? '|' : separator_of(words);
      if (splitter_.split(std::string(words), separator, names_) && names_.size() == fields_.size())
        return;
      break;
    }
    names_.assign(fields_.size(), "");
  }

  fs::path file_;
  std::string text_;
  std::size_t at_ = 0;
  std::int64_t line_number_ = 0;
  Splitter splitter_;
  char separator_ = 0;
  std::vector<std::string_view> comments_;  ///< Those before the first row.
  Fields names_, fields_;
  bool has_row_ = false;
  bool is_row_quoted_ = false;
};

/// By its name, since text has no mark of its own. A line or two is no table of measurements.
bool recognises(const fs::path& file, std::string_view start) {
  const auto is_binary = [](unsigned char byte) {
    return byte < '\t' || (byte > '\r' && byte < ' ');
  };
  return has_ending(file,
                    {".csv", ".tsv", ".txt", ".dat", ".tbl", ".ecsv", ".lc", ".tab", ".rdb"}) &&
         std::ranges::none_of(start, is_binary) &&
         (start.size() == 128 || std::ranges::count(start, '\n') > 2) &&
         std::ranges::none_of(
             std::array{"SIMPLE  =", "MATLAB ", "# Created by Octave", "version https://git-lfs"},
             [&](const char* mark) { return start.starts_with(mark); });
}

io::ArrayPointer refuse_dataset(const io::DatasetPath& path) {
  throw InputError(fmt::format(
      "{} is a table of text, which only the task periodogram reads; save it as HDF5 or .npy",
      path.file.string()));
}

io::FileListing list_columns(const fs::path& file) {
  io::FileListing listing{.format = "text table"};
  for (const Column& column : read_text_table(file, {})) {
    listing.datasets.push_back(
        {.dataset = column.name.empty() ? std::to_string(listing.datasets.size() + 1) : column.name,
         .shape = Shape{std::ssize(column.numbers)},
         .type = column.is_text ? "text column" : "column"});
  }
  return listing;
}

}  // namespace

const io::Format text_table_format{.name = "text table",
                                   .recognises = recognises,
                                   .open = refuse_dataset,
                                   .list = list_columns,
                                   .missing_library = NUFFT_LIBCSV ? "" : "libcsv",
                                   .remedy = "install libcsv-dev and build it again"};

std::vector<Column> read_text_table(const fs::path& file, std::span<const ColumnName> wanted) {
  return TextTable(file).read(wanted);
}

}  // namespace nufft::series
