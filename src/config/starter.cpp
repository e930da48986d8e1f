#include "config/starter.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/config.hpp"
#include "core/text.hpp"

namespace nufft {

void StarterText::line(std::string_view code, std::string_view comment) {
  std::string words = printable(comment);
  std::ranges::replace(words, '\n', ' ');
  text_ += words.empty() ? fmt::format("{}\n", code) : fmt::format("{:<30}  # {}\n", code, words);
}

void StarterText::table(std::string_view name, std::string_view comment) {
  text_ += '\n';
  line(fmt::format("[{}]", name), comment);
}

void StarterText::input(const std::filesystem::path& file) {
  table("input");
  line("file = " + toml_text(file.string()), "A glob or a list makes a batch of files.");
}

void StarterText::input(std::span<const ListedFile> files, std::string_view purpose) {
  if (files.size() == 1) return input(files.front().path);
  std::vector<std::string> names;
  for (const ListedFile& file : files) names.push_back(file.path.string());
  table("input");
  line("file = " + toml_datasets(names));
  line("join = true", purpose);
}

void StarterText::output(const std::filesystem::path& input, std::string_view ending) {
  const std::string stem = input.stem().string() + "_result";
  table("output");
  line("file = " + toml_text(stem + std::string(ending)), "Relative to this config.");
  line("preview = " + toml_text(stem + ".png"), "Optional.");
}

std::string toml_text(const std::string& text) { return format_value(text); }

std::string toml_datasets(const std::vector<std::string>& names) {
  std::vector<std::string> texts;
  texts.reserve(names.size());
  for (const std::string& name : names) texts.push_back(toml_text(name.empty() ? "/" : name));
  return texts.size() == 1 ? texts.front() : fmt::format("[{}]", fmt::join(texts, ", "));
}

}  // namespace nufft
