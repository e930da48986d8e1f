#pragma once

#include <functional>
#include <optional>
#include <string>

#include "check/trial.hpp"

namespace nufft::check {

/// What each backend made of one input, and the means to judge that.
struct Evidence {
  std::string name;  ///< Of an operator; empty for the job's own result.
  const run::TaskInfo& info;
  run::Piece part;
  const Numbers& cpu;
  const Numbers* gpu;  ///< Null where it did not run.
  std::function<Numbers(const Indices& chosen)> exact{};

  /// Names an element of [items, `outputs`], or of [items, all of the part's] without them.
  [[nodiscard]] Namer place(const Indices* outputs = nullptr) const;
  [[nodiscard]] std::optional<Difference> gpu_against_cpu() const;
  [[nodiscard]] bool can_be_drawn() const {
    return !cpu.empty() && part.outputs.count == info.extent().outputs;
  }
  /// The result, and where the backends differ.
  void draw(std::vector<Picture>& pictures) const;
};

/// Judges each backend against the exact sum on a sample of outputs, and against the other on all.
/// It adds a picture of the error to `pictures`, unless that is null.
void judge(const Evidence& evidence, const Request& request, Report& report,
           std::vector<Picture>* pictures);

}  // namespace nufft::check
