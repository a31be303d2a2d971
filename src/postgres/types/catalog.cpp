#include "catalog.hpp"

#include <copool/detail/array_codecs.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "formats.hpp"

namespace copool::detail {
namespace {

struct builtin {
  oid type;
  oid array;
  std::string_view name;
};

// From pg_type. These numbers are the same in every version that has the type.
constexpr auto builtins = std::to_array<builtin>({
    {oid{16}, oid{1000}, "boolean"},
    {oid{17}, oid{1001}, "bytea"},
    {oid{18}, oid{1002}, "\"char\""},
    {oid{19}, oid{1003}, "name"},
    {oid{20}, oid{1016}, "bigint"},
    {oid{21}, oid{1005}, "smallint"},
    {oid{23}, oid{1007}, "integer"},
    {oid{25}, oid{1009}, "text"},
    {oid{26}, oid{1028}, "oid"},
    {oid{27}, oid{1010}, "tid"},
    {oid{28}, oid{1011}, "xid"},
    {oid{114}, oid{199}, "json"},
    {oid{142}, oid{143}, "xml"},
    {oid{600}, oid{1017}, "point"},
    {oid{601}, oid{1018}, "lseg"},
    {oid{602}, oid{1019}, "path"},
    {oid{603}, oid{1020}, "box"},
    {oid{604}, oid{1027}, "polygon"},
    {oid{628}, oid{629}, "line"},
    {oid{650}, oid{651}, "cidr"},
    {oid{700}, oid{1021}, "real"},
    {oid{701}, oid{1022}, "double precision"},
    {oid{718}, oid{719}, "circle"},
    {oid{774}, oid{775}, "macaddr8"},
    {oid{790}, oid{791}, "money"},
    {oid{829}, oid{1040}, "macaddr"},
    {oid{869}, oid{1041}, "inet"},
    {oid{1042}, oid{1014}, "character"},
    {oid{1043}, oid{1015}, "character varying"},
    {oid{1082}, oid{1182}, "date"},
    {oid{1083}, oid{1183}, "time"},
    {oid{1114}, oid{1115}, "timestamp"},
    {oid{1184}, oid{1185}, "timestamptz"},
    {oid{1186}, oid{1187}, "interval"},
    {oid{1266}, oid{1270}, "timetz"},
    {oid{1560}, oid{1561}, "bit"},
    {oid{1562}, oid{1563}, "bit varying"},
    {oid{1700}, oid{1231}, "numeric"},
    {oid{2205}, oid{2210}, "regclass"},
    {oid{2206}, oid{2211}, "regtype"},
    {oid{2249}, oid{2287}, "record"},
    {oid{2278}, oid{0}, "void"},
    {oid{2950}, oid{2951}, "uuid"},
    {oid{3220}, oid{3221}, "pg_lsn"},
    {oid{3614}, oid{3643}, "tsvector"},
    {oid{3615}, oid{3645}, "tsquery"},
    {oid{3802}, oid{3807}, "jsonb"},
    {oid{3904}, oid{3905}, "int4range"},
    {oid{3906}, oid{3907}, "numrange"},
    {oid{3908}, oid{3909}, "tsrange"},
    {oid{3910}, oid{3911}, "tstzrange"},
    {oid{3912}, oid{3913}, "daterange"},
    {oid{3926}, oid{3927}, "int8range"},
    {oid{4072}, oid{4073}, "jsonpath"},
    {oid{4451}, oid{6150}, "int4multirange"},
    {oid{4532}, oid{6151}, "nummultirange"},
    {oid{4533}, oid{6152}, "tsmultirange"},
    {oid{4534}, oid{6153}, "tstzmultirange"},
    {oid{4535}, oid{6155}, "datemultirange"},
    {oid{4536}, oid{6157}, "int8multirange"},
    {oid{5069}, oid{271}, "xid8"},
});

const builtin* find(oid type, oid builtin::* key) noexcept {
  const auto* found = std::ranges::find(builtins, type, key);
  return found == builtins.end() ? nullptr : found;
}

}  // namespace

std::string type_name(oid type) {
  if (type == oid::untyped) return "untyped text";
  if (const builtin* scalar = find(type, &builtin::type)) return std::string{scalar->name};
  if (const builtin* element = find(type, &builtin::array)) {
    return std::string{element->name} + "[]";
  }
  return "type " + std::to_string(static_cast<std::uint32_t>(type));
}

std::optional<oid> element_of(oid array) noexcept {
  if (const builtin* element = find(array, &builtin::array)) return element->type;
  if (find(array, &builtin::type) != nullptr) return std::nullopt;
  return oid::untyped;
}

bool reads_in_binary(Oid type) noexcept {
  switch (oid{type}) {
    case oid::boolean:
    case oid::bytea:
    case oid::name:
    case oid::int8:
    case oid::int2:
    case oid::int4:
    case oid::text:
    case oid::object_id:
    case oid::json:
    case oid::float4:
    case oid::float8:
    case oid::bpchar:
    case oid::varchar:
    case oid::date:
    case oid::time:
    case oid::timestamp:
    case oid::timestamptz:
    case oid::interval:
    case oid::numeric:
    case oid::nothing:
    case oid::uuid:
    case oid::jsonb:
      return true;
    default:
      return false;
  }
}

}  // namespace copool::detail
