#include "fields/mri/library/coil_operator.hpp"

#include <algorithm>

#include "core/interrupt.hpp"
#include "fields/mri/library/coil_steps.hpp"

namespace nufft::mri {

template <typename Real>
struct CoilOperator<Real>::Pass {
  std::int64_t first_coil;
  PassMaps<Real> maps;
  std::int64_t vectors;
  bool is_last;
};

template <typename Real>
CoilOperator<Real>::CoilOperator(Operator& each_coil, MapStore<Real>& maps,
                                 std::int64_t coils_per_pass)
    : Operator(each_coil.device(), each_coil.is_double()),
      each_coil_(&each_coil),
      maps_(&maps),
      coils_per_pass_(std::clamp<std::int64_t>(coils_per_pass, 1, maps.coils())),
      work_(device()),
      coil_images_(device()),
      spare_(device()) {}

template <typename Real>
template <typename Work>
void CoilOperator<Real>::for_each_pass(std::int64_t count, Work work) {
  maps_->require_images(count);
  coil_images_.resize(checked_product({count, coils_per_pass_, columns()}, "the coil images"));
  for (std::int64_t first = 0; first < maps_->coils(); first += coils_per_pass_) {
    if (first > 0) poll_interrupt();
    const std::int64_t coils = std::min(coils_per_pass_, maps_->coils() - first);
    const auto view = maps_->view(first, coils);
    work(Pass{first,
              {columns(), coils, view.numbers, view.set_pitch, view.set_of_image},
              count * coils,
              first + coils == maps_->coils()});
  }
}

template <typename Real>
std::int64_t CoilOperator<Real>::spare_numbers(Direction direction, std::int64_t count) const {
  if (!takes_turns()) return 0;
  if (direction == Direction::normal) return count * columns();
  return count > 1 ? count * coils_per_pass_ * each_coil_->rows() : 0;
}

template <typename Real>
void CoilOperator<Real>::forward(ConstVectors input, Vectors output, std::int64_t count) {
  spare_.resize(spare_numbers(Direction::forward, count));
  for_each_pass(count, [&](const Pass& pass) {
    work_.apply(pass.vectors, columns(),
                ApplyMaps<Real>{pass.maps, input.as<Real>(), coil_images_.data()});
    Complex* values = output.as<Real>() + pass.first_coil * each_coil_->rows();
    each_coil_->forward(coil_images_.data(), spare_.empty() ? values : spare_.data(), pass.vectors);
    const std::int64_t run = pass.maps.coils * each_coil_->rows();
    for (std::int64_t image = 0; image < count && !spare_.empty(); ++image)
      device().copy(values + image * rows(), spare_.data() + image * run, run * sizeof(Complex));
  });
}

template <typename Real>
void CoilOperator<Real>::adjoint(ConstVectors input, Vectors output, std::int64_t count) {
  spare_.resize(spare_numbers(Direction::adjoint, count));
  for_each_pass(count, [&](const Pass& pass) {
    const Complex* values = input.as<Real>() + pass.first_coil * each_coil_->rows();
    const std::int64_t run = pass.maps.coils * each_coil_->rows();
    for (std::int64_t image = 0; image < count && !spare_.empty(); ++image)
      device().copy(spare_.data() + image * run, values + image * rows(), run * sizeof(Complex));
    each_coil_->adjoint(spare_.empty() ? values : spare_.data(), coil_images_.data(), pass.vectors);
    Complex* images = output.as<Real>();
    work_.apply(count, columns(),
                CombineCoils<Real>{pass.maps, coil_images_.data(),
                                   pass.first_coil > 0 ? images : nullptr, images});
  });
}

// Only the last pass writes the output, which may be the input.
template <typename Real>
void CoilOperator<Real>::normal(ConstVectors input, Vectors output, std::int64_t count) {
  spare_.resize(spare_numbers(Direction::normal, count));
  for_each_pass(count, [&](const Pass& pass) {
    work_.apply(pass.vectors, columns(),
                ApplyMaps<Real>{pass.maps, input.as<Real>(), coil_images_.data()});
    each_coil_->normal(coil_images_.data(), coil_images_.data(), pass.vectors);
    work_.apply(count, columns(),
                CombineCoils<Real>{pass.maps, coil_images_.data(),
                                   pass.first_coil > 0 ? spare_.data() : nullptr,
                                   pass.is_last ? output.as<Real>() : spare_.data()});
  });
}

template <typename Real>
void CoilOperator<Real>::prepare(Direction direction, std::int64_t count) {
  coil_images_.resize(checked_product({count, coils_per_pass_, columns()}, "the coil images"));
  spare_.resize(spare_numbers(direction, count));
  each_coil_->prepare(direction, count * coils_per_pass_);
}

template <typename Real>
double CoilOperator<Real>::bytes_needed(Direction direction, std::int64_t count) const {
  const std::int64_t spare =
      std::max(spare_numbers(direction, count), spare_numbers(Direction::adjoint, count));
  return bytes_of(count * coils_per_pass_, columns()) + bytes_of(1, spare) +
         maps_->bytes_needed(coils_per_pass_) +
         each_coil_->bytes_needed(direction, count * coils_per_pass_);
}

template <typename Real>
double CoilOperator<Real>::normal_error() const {
  return each_coil_->normal_error() + Operator::normal_error();
}

template <typename Real>
std::vector<Gridding> CoilOperator<Real>::griddings(Direction direction) const {
  std::vector<Gridding> all = each_coil_->griddings(direction);
  for (Gridding& gridding : all) {
    if (direction != Direction::adjoint) gridding.input = Gridding::Input::none;
  }
  return all;
}

template <typename Real>
std::vector<std::complex<Real>> CoilOperator<Real>::download_map(std::int64_t image,
                                                                 std::int64_t coil) const {
  const auto view = maps_->view(coil, 1);
  std::vector<Complex> map(columns());
  device().copy(map.data(), view.numbers + maps_->set_of(image) * view.set_pitch,
                columns() * sizeof(Complex));
  device().wait();
  return map;
}

template <typename Real>
void CoilOperator<Real>::add_exact_forward(std::int64_t coil,
                                           std::span<const std::complex<double>> input,
                                           std::int64_t count, const Indices& chosen,
                                           Numbers& result) const {
  Indices own, places;
  for (std::int64_t place = 0; place < std::ssize(chosen); ++place) {
    if (chosen[place] / each_coil_->rows() != coil) continue;
    own.push_back(chosen[place] % each_coil_->rows());
    places.push_back(place);
  }
  if (own.empty()) return;
  Numbers products(input.begin(), input.begin() + count * columns());
  for (std::int64_t image = 0; image < count; ++image) {
    auto product = products.begin() + image * columns();
    for (const Complex factor : download_map(image, coil)) *product++ *= factor;
  }
  const Numbers sums = each_coil_->exact(Direction::forward, products, count, own);
  for (std::size_t index = 0; index < sums.size(); ++index)
    result[index / own.size() * chosen.size() + places[index % own.size()]] = sums[index];
}

template <typename Real>
void CoilOperator<Real>::add_exact_adjoint(std::int64_t coil,
                                           std::span<const std::complex<double>> input,
                                           std::int64_t count, const Indices& chosen,
                                           Numbers& result) const {
  Numbers values;
  for (std::int64_t image = 0; image < count; ++image) {
    const auto own = input.subspan(image * rows() + coil * each_coil_->rows(), each_coil_->rows());
    values.insert(values.end(), own.begin(), own.end());
  }
  const Numbers sums = each_coil_->exact(Direction::adjoint, values, count, chosen);
  for (std::int64_t image = 0, index = 0; image < count; ++image) {
    const std::vector<Complex> map = download_map(image, coil);
    for (const std::int64_t pixel : chosen) {
      result[index] += std::conj(std::complex<double>(map[pixel])) * sums[index];
      ++index;
    }
  }
}

template <typename Real>
Numbers CoilOperator<Real>::exact_sum(Direction direction,
                                      std::span<const std::complex<double>> input,
                                      std::int64_t count, const Indices& chosen) const {
  maps_->require_images(count);
  Numbers result(count * chosen.size());
  for (std::int64_t coil = 0; coil < maps_->coils(); ++coil) {
    if (direction == Direction::forward) add_exact_forward(coil, input, count, chosen, result);
    if (direction == Direction::adjoint) add_exact_adjoint(coil, input, count, chosen, result);
  }
  return result;
}

template class CoilOperator<float>;
template class CoilOperator<double>;

}  // namespace nufft::mri
