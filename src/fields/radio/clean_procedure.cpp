#include "fields/radio/clean_procedure.hpp"

#include <fmt/format.h>

#include "fields/radio/library/sky_operator.hpp"
#include "operator/precision.hpp"

namespace nufft::radio {
namespace {

class CleanProcedure final : public run::Procedure {
 public:
  CleanProcedure(const Visibilities& visibilities, CleanOptions options)
      : visibilities_(visibilities), options_(std::move(options)) {}

  void run(Operator& model, const run::Geometry& geometry, const run::Piece& piece,
           ConstVectors values, Vectors result, run::Outcome& outcome) override {
    visit_as<SkyOperator>(model, [&]<typename Real>(SkyOperator<Real>& sky) {
      Device& device = sky.device();
      const std::int64_t image_bytes = sky_.pixels() * sky.complex_bytes();
      if (piece.terms.first > 0) return device.zero(result.data(), piece.items.count * image_bytes);
      for (std::int64_t item = 0; item < piece.items.count; ++item) {
        const auto parts = [&](const PartVisitor<Real>& visit) {
          visit(sky.imager_for(item, piece.items.count),
                {values.as<Real>() + item * sky.rows(), static_cast<std::size_t>(sky.rows())});
          visit_later_rows(sky, static_cast<const PieceSamples&>(geometry),
                           piece.items.first + item, piece.terms, visit);
        };
        const Cleaned<Real> cleaned = clean<Real>(device, sky_, parts, options_);
        const std::vector<std::complex<Real>> restored(cleaned.restored.begin(),
                                                       cleaned.restored.end());
        device.copy(result.as<Real>() + item * sky_.pixels(), restored.data(), image_bytes);
        device.wait();
        record(cleaned, piece.items.first + item, outcome);
      }
    });
  }

 private:
  /// In parts no longer than the `first`. Afterwards the operator has that one's samples again.
  template <typename Real>
  void visit_later_rows(SkyOperator<Real>& sky, const PieceSamples& first_samples,
                        std::int64_t image, run::Range first,
                        const PartVisitor<Real>& visit) const {
    const std::int64_t all = visibilities_.info().rows;
    Buffer<std::complex<Real>> values(sky.device());
    for (std::int64_t row = first.end(); row < all; row += first.count) {
      const run::Range rows{row, std::min(first.count, all - row)};
      std::vector<std::complex<Real>> read(rows.count * visibilities_.channels());
      visibilities_.read_values({image, 1}, rows, read.data());
      values.upload(read);
      const auto samples = visibilities_.read_samples({image, 1}, rows, sizeof(Real) == 8);
      samples->hand_to(sky);
      visit(sky.imager_for(0, 1), values.span());
      first_samples.hand_to(sky);
    }
  }

  template <typename Real>
  void record(const Cleaned<Real>& cleaned, std::int64_t item, run::Outcome& outcome) const {
    for (const auto& [name, image] : {std::pair{"/psf", &cleaned.point_spread},
                                      {"/model", &cleaned.model},
                                      {"/residual", &cleaned.residual}}) {
      outcome.extras.push_back({name, item * sky_.pixels(), {image->begin(), image->end()}});
    }
    using Stop = typename Cleaned<Real>::Stop;
    if (cleaned.stop == Stop::iterations && options_.iterations > 0) {
      ++outcome
            .warnings[fmt::format("{{}} image(s) stopped at clean.iterations = {}, with the "
                                  "residual still above the threshold",
                                  options_.iterations)];
    } else if (cleaned.stop == Stop::divergence) {
      ++outcome.warnings
            ["{} image(s) stopped because the residual grew; lower clean.gain, raise "
             "clean.threshold, or give a clean.mask"];
    }
  }

  const Visibilities& visibilities_;
  SkyGrid sky_ = visibilities_.keys().sky;
  CleanOptions options_;
};

}  // namespace

std::unique_ptr<run::Procedure> make_clean_procedure(const Visibilities& visibilities,
                                                     CleanOptions options) {
  return std::make_unique<CleanProcedure>(visibilities, std::move(options));
}

}  // namespace nufft::radio
