#include "fields/radio/formats/casa_table.hpp"

#if NUFFT_CASACORE

#include <casacore/tables/Tables/ArrayColumn.h>
#include <casacore/tables/Tables/Table.h>
#include <casacore/tables/Tables/TableLock.h>
#include <casacore/tables/Tables/TableRecord.h>

#include <algorithm>
#include <any>
#include <map>

#include "nufft/errors.hpp"

namespace nufft::radio {

class CasaTable::State {
 public:
  /// Does work with casacore, and turns its exceptions into ours.
  template <typename Work>
  auto guarded(const Work& work) const {
    try {
      return work();
    } catch (const casacore::AipsError& error) {
      throw InputError(name + " is a damaged or incomplete table: " + error.what());
    }
  }

  const casacore::TableColumn& column(const std::string& title, std::int64_t row) {
    if (row < 0 || row >= static_cast<std::int64_t>(table.nrow()))
      throw InputError(name + " has no row " + std::to_string(row) +
                       ", to which another table refers");
    return columns.try_emplace(title, table, title).first->second;
  }

  std::string name;
  casacore::Table table;
  std::map<std::string, casacore::TableColumn> columns;
  std::map<std::string, std::any> arrays;  ///< Each a column of its own type, with its last cell.
};

std::unique_lock<std::recursive_mutex> CasaTable::lock() {
  static std::recursive_mutex mutex;
  return std::unique_lock(mutex);
}

CasaTable::CasaTable(const std::filesystem::path& folder) : state_(std::make_unique<State>()) {
  state_->name = std::filesystem::absolute(folder).string();
  if (state_->name.find('$') != std::string::npos)
    throw InputError("casacore would expand the $ in " + state_->name + "; rename it");
  const auto held = lock();
  state_->table = state_->guarded([&] {
    return casacore::Table(state_->name, casacore::TableLock(casacore::TableLock::NoLocking));
  });
}

CasaTable::~CasaTable() {
  const auto held = lock();
  state_.reset();
}

std::int64_t CasaTable::rows() const { return static_cast<std::int64_t>(state_->table.nrow()); }

bool CasaTable::has_column(const std::string& column) const {
  return rows() > 0 && state_->table.tableDesc().isColumn(column) &&
         state_->guarded([&] { return state_->column(column, 0).isDefined(0); });
}

std::vector<std::string> CasaTable::complex_columns() const {
  const casacore::TableDesc& description = state_->table.tableDesc();
  std::vector<std::string> names;
  for (unsigned index = 0; index < description.ncolumn(); ++index) {
    if (description[index].dataType() == casacore::TpComplex)
      names.push_back(description[index].name());
  }
  return names;
}

std::string CasaTable::keyword(const std::string& name) const {
  return state_->guarded([&]() -> std::string {
    const casacore::TableRecord& keywords = state_->table.keywordSet();
    return keywords.isDefined(name) ? keywords.asString(name) : "";
  });
}

int CasaTable::integer(const std::string& column, std::int64_t row) const {
  return state_->guarded([&] { return state_->column(column, row).asInt(row); });
}

bool CasaTable::flag(const std::string& column, std::int64_t row) const {
  return state_->guarded([&] { return state_->column(column, row).asBool(row); });
}

std::string CasaTable::text(const std::string& column, std::int64_t row) const {
  return state_->guarded([&] { return state_->column(column, row).asString(row); });
}

/// A frame is one for the column, or has a column of its own, of names or of codes.
std::string CasaTable::frame(const std::string& column, std::int64_t row) const {
  return state_->guarded([&]() -> std::string {
    const casacore::TableRecord& keywords = state_->column(column, row).keywordSet();
    if (!keywords.isDefined("MEASINFO")) return "J2000";
    const casacore::TableRecord& measure = keywords.asRecord("MEASINFO");
    if (!measure.isDefined("VarRefCol"))
      return measure.isDefined("Ref") ? measure.asString("Ref") : "J2000";
    const casacore::TableColumn& frames = state_->column(measure.asString("VarRefCol"), row);
    if (frames.columnDesc().dataType() == casacore::TpString) return frames.asString(row);
    const auto code = static_cast<unsigned>(frames.asInt(row));
    if (!measure.isDefined("TabRefCodes")) return code == 0 ? "J2000" : std::to_string(code);
    const auto codes = measure.toArrayuInt("TabRefCodes").tovector();
    const auto names = measure.asArrayString("TabRefTypes").tovector();
    const std::size_t place = std::find(codes.begin(), codes.end(), code) - codes.begin();
    return place < names.size() ? std::string(names[place]) : std::to_string(code);
  });
}

template <typename Number>
CasaTable::Cell<Number> CasaTable::cell(const std::string& column, std::int64_t row) const {
  using Reader = std::pair<casacore::ArrayColumn<Number>, casacore::Array<Number>>;
  return state_->guarded([&] {
    const casacore::TableColumn& untyped = state_->column(column, row);
    std::any& kept = state_->arrays[column];
    if (std::any_cast<Reader>(&kept) == nullptr)
      kept.emplace<Reader>().first.reference(casacore::ArrayColumn<Number>(untyped));
    auto& [typed, array] = std::any_cast<Reader&>(kept);
    typed.get(row, array, true);
    return Cell<Number>{array.data(), static_cast<std::int64_t>(array.size())};
  });
}

template CasaTable::Cell<bool> CasaTable::cell(const std::string&, std::int64_t) const;
template CasaTable::Cell<int> CasaTable::cell(const std::string&, std::int64_t) const;
template CasaTable::Cell<float> CasaTable::cell(const std::string&, std::int64_t) const;
template CasaTable::Cell<double> CasaTable::cell(const std::string&, std::int64_t) const;
template CasaTable::Cell<std::complex<float>> CasaTable::cell(const std::string&,
                                                              std::int64_t) const;

}  // namespace nufft::radio

#endif
