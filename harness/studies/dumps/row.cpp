#include "harness/studies/dumps/diagnosis.hpp"
#include "harness/support/text/strings.hpp"

namespace warpmark::dumps {

Row row_for(const std::string& file, const Diagnosis& diagnosis) {
  Row row = Row::blank(file, "dump", "eager", DeviceKind::cpu);
  row.facts["reading"] = join(diagnosis.reading, "; ");
  if (!diagnosis.unused.empty()) row.facts["unused"] = join(diagnosis.unused);
  if (!diagnosis.unchecked_gradients.empty())
    row.facts["unchecked_gradients"] = join(diagnosis.unchecked_gradients);
  for (const Check& check : diagnosis.checks) row.add(check);
  const Cause& cause = diagnosis.cause;
  if (cause.clauses.empty()) return row;
  const std::string& text = row.facts["cause"] = join(cause.clauses, "; ");
  if (cause.assume) row.facts["assume"] = join(*cause.assume, ",");
  if (row.status == Status::failed) row.reason = cause.is_found ? text : row.reason + "; " + text;
  return row;
}

}  // namespace warpmark::dumps
