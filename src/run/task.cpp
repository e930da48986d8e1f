#include "run/task.hpp"

#include <stdexcept>

#include "run/least_squares.hpp"

namespace nufft::run {

std::vector<std::string> spell_out(const std::map<std::string, std::int64_t>& warnings) {
  std::vector<std::string> sentences;
  for (const auto& [text, count] : warnings) {
    std::string& sentence = sentences.emplace_back(text);
    if (const auto at = sentence.find("{}"); at != sentence.npos)
      sentence.replace(at, 2, std::to_string(count));
  }
  return sentences;
}

Keys join_keys(std::initializer_list<Keys> lists) {
  Keys all;
  for (const Keys& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

std::unique_ptr<Procedure> Task::make_procedure(Device& device) const {
  return make_least_squares(device, info().solver.value());
}

void Task::convert(const Conversion& conversion) const {
  if (conversion.format.write != nullptr) return conversion.format.write(info(), conversion);
  throw std::logic_error("this task offers " + std::string(conversion.format.name) +
                         ", but does not write it");
}

}  // namespace nufft::run
