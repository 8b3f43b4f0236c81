#include "basis/bspline.h"
#include "basis/range.h"
#include "bindings/common.h"
#include "design/design.h"

namespace cwboost::bindings {
namespace {

using AxisPtr = std::shared_ptr<const Axis>;
using MarginPtr = std::shared_ptr<const Margin>;
using Inputs = std::vector<std::vector<Array>>;

/// One margin for each group of columns, made in parallel.
template <class Make>
std::vector<MarginPtr> make_margins(const Inputs& inputs, int threads, const Make& make) {
  std::vector<std::vector<Column>> columns;
  for (const auto& arrays : inputs) {
    require(!arrays.empty(), "a margin needs a column");
    columns.push_back(columns_of(arrays));
  }
  std::vector<MarginPtr> margins(inputs.size());
  if (inputs.empty()) return margins;
  const double cost = 10.0 * columns[0][0].size + 5000;
  compute(cost * length(inputs) > 1e6 ? threads : 1, [&] {
    parallel_for(length(inputs), cost, [&](Index j) { margins[j] = make(j, columns[j]); });
  });
  return margins;
}

void bind_axis(py::module_& module) {
  using Kind = AxisShape::Kind;
  py::native_enum<Kind>(module, "AxisKind", "enum.Enum")
      .value("spline", Kind::spline)
      .value("polynomial", Kind::polynomial)
      .value("levels", Kind::levels)
      .value("dense", Kind::dense)
      .finalize();
  py::native_enum<KnotRule>(module, "KnotRule", "enum.Enum")
      .value("auto", KnotRule::automatic)
      .value("uniform", KnotRule::uniform)
      .value("given", KnotRule::given)
      .value("quantile", KnotRule::quantile)
      .value("observed", KnotRule::observed)
      .finalize();

  const auto fields = [](const AxisShape& s) {
    return py::make_tuple(s.kind, s.degree, s.count, s.breaks, s.uniform, s.cyclic, s.extrapolate,
                          s.center, s.scale, s.intercept, s.missing, s.mean, s.rug, s.special);
  };
  py::classh<AxisShape>(module, "AxisShape")
      .def(py::init<Kind, int, Index, std::vector<double>, bool, bool, bool, double, double, bool,
                    bool, Vector, Vector, std::vector<double>>(),
           "kind"_a, "degree"_a = 0, "count"_a = 0, "breaks"_a = std::vector<double>(),
           "uniform"_a = false, "cyclic"_a = false, "extrapolate"_a = false, "center"_a = 0.0,
           "scale"_a = 1.0, "intercept"_a = true, "missing"_a = false, "mean"_a = Vector(),
           "rug"_a = Vector(), "special"_a = std::vector<double>())
      .def_readonly("kind", &AxisShape::kind)
      .def_readonly("degree", &AxisShape::degree)
      .def_readonly("count", &AxisShape::count)
      .def_readonly("breaks", &AxisShape::breaks)
      .def_readonly("uniform", &AxisShape::uniform)
      .def_readonly("cyclic", &AxisShape::cyclic)
      .def_readonly("extrapolate", &AxisShape::extrapolate)
      .def_readonly("center", &AxisShape::center)
      .def_readonly("scale", &AxisShape::scale)
      .def_readonly("intercept", &AxisShape::intercept)
      .def_readonly("missing", &AxisShape::missing)
      .def_readonly("mean", &AxisShape::mean)
      .def_readonly("rug", &AxisShape::rug)
      .def_readonly("special", &AxisShape::special)
      .def(
          "with_special",
          [](AxisShape shape, std::vector<double> codes) {
            shape.special = std::move(codes);
            return shape;
          },
          "codes"_a)
      .def("__reduce__", [fields](const AxisShape& shape) -> py::tuple {
        return py::make_tuple(py::type::of<AxisShape>(), fields(shape));
      });

  py::classh<Axis>(module, "Axis")
      .def(py::init<AxisShape>(), "shape"_a)
      .def_property_readonly("shape", &Axis::shape)
      .def_property_readonly("size", &Axis::size)
      .def_property_readonly("missing", [](const Axis& axis) { return axis.shape().missing; })
      .def_property_readonly("curve_size", &Axis::curve_size)
      .def_property_readonly("column_count", &Axis::column_count)
      .def("line", [](const Axis& axis) { return line_coefficients(axis.shape()); })
      .def(
          "evaluate",
          [](const Axis& axis, const Array& points) {
            return Matrix(axis.evaluate(columns_of({points})[0]));
          },
          "points"_a)
      .def("__reduce__", [](const Axis& axis) -> py::tuple {
        return py::make_tuple(py::type::of<Axis>(), py::make_tuple(axis.shape()));
      });
}

}  // namespace

void bind_designs(py::module_& module) {
  py::classh<Banded>(module, "Banded")
      .def(py::init([](Matrix band) {
             require(band.rows() >= 1 && band.rows() <= band.cols(), "a band has the wrong shape");
             Banded matrix;
             matrix.band = std::move(band);
             return matrix;
           }),
           "band"_a)
      .def_static("from_dense", &Banded::from_dense, "symmetric"_a)
      .def_readonly("band", &Banded::band)
      .def(
          "times",
          [](const Banded& matrix, const Matrix& right) {
            require(right.rows() == matrix.size(), "the factors do not conform");
            return matrix.times(right);
          },
          "right"_a)
      .def(
          "__add__", [](const Banded& a, const Banded& b) { return a.plus(1, b); }, "other"_a)
      .def("__reduce__", [](const Banded& matrix) -> py::tuple {
        return py::make_tuple(py::type::of<Banded>(), py::make_tuple(matrix.band));
      });
  bind_axis(module);
  py::classh<Margin>(module, "Margin")
      .def(
          py::init([](AxisPtr axis, Margin::Cells cells, Vector values, std::vector<double> table) {
            return std::make_shared<Margin>(
                axis, Margin::Rows{std::move(cells), std::move(values), std::move(table)});
          }),
          "axis"_a.none(false), "cells"_a, "values"_a, "table"_a)
      .def_property_readonly("axis", &Margin::axis)
      .def_property_readonly("nbytes",
                             [](const Margin& margin) {
                               return margin.rows().cells.size() * sizeof(std::uint32_t) +
                                      margin.rows().values.size() * sizeof(double);
                             })
      .def(
          "subset",
          [](const Margin& margin, const RowIndices& rows) {
            require((rows.array() >= 0 && rows.array() < margin.row_count()).all(),
                    "a row is out of range");
            return margin.subset(rows);
          },
          "rows"_a)
      .def("__reduce__", [](const Margin& margin) -> py::tuple {
        const Margin::Rows& rows = margin.rows();
        return py::make_tuple(py::type::of<Margin>(),
                              py::make_tuple(margin.axis(), rows.cells, rows.values, rows.table));
      });

  module.def(
      "column_ranges",
      [](const std::vector<Array>& arrays, int threads) {
        const auto columns = columns_of(arrays);
        std::vector<Range> ranges;
        compute(threads, [&] { ranges = ranges_of(columns); });
        std::vector<std::tuple<double, double, Index>> tuples;
        for (const Range& range : ranges) tuples.emplace_back(range.low, range.high, range.missing);
        return tuples;
      },
      "columns"_a, "threads"_a, "Each column's lowest value, highest value and count of NaN.");
  module.def(
      "fit_margins",
      [](const Inputs& inputs, const std::vector<AxisShape>& shapes, KnotRule rule,
         Index inner_knots, const Vector& weights, int threads) {
        return make_margins(inputs, threads, [&](Index j, std::span<const Column> columns) {
          return Margin::fit(shapes.at(j), rule, inner_knots, columns, weights);
        });
      },
      "inputs"_a, "shapes"_a, "rule"_a, "inner_knots"_a, "weights"_a, "threads"_a);
  module.def(
      "locate_margins",
      [](const Inputs& inputs, const std::vector<AxisPtr>& axes, int threads) {
        return make_margins(inputs, threads, [&](Index j, std::span<const Column> columns) {
          return std::make_shared<Margin>(axes.at(j), columns);
        });
      },
      "inputs"_a, "axes"_a, "threads"_a);

  py::classh<Design>(module, "Design")
      .def(py::init([](const py::args& margins) {
        return std::make_shared<Design>(margins.cast<std::vector<MarginPtr>>());
      }))
      .def_property_readonly("margins", &Design::margins)
      .def_property_readonly("size", &Design::size)
      .def_property_readonly("rows", &Design::rows)
      .def(
          "times",
          [](const Design& design, const Matrix& coefficients) {
            require(coefficients.rows() == design.size(), "the coefficients have the wrong shape");
            Matrix scores = Matrix::Zero(design.rows(), coefficients.cols());
            design.accumulate(coefficients, 0, scores);
            return scores;
          },
          "coefficients"_a)
      .def(
          "project",
          [](const Design& design, const Vector& values) {
            require(values.size() == design.rows(), "there must be one value for each row");
            Vector z(design.size());
            design.project(values.data(), z.data());
            return z;
          },
          "values"_a)
      .def(
          "gram",
          [](const Design& design, const Vector& weights) {
            require(weights.size() == 0 || weights.size() == design.rows(),
                    "there must be one weight for each row");
            return design.gram(weights.size() ? weights.data() : nullptr);
          },
          "weights"_a)
      .def(
          "cross",
          [](const Design& design, const Design& other, const Vector& weights) {
            require(other.rows() == design.rows() &&
                        (weights.size() == 0 || weights.size() == design.rows()),
                    "designs and weights differ in length");
            return design.cross(other, weights.size() ? weights.data() : nullptr);
          },
          "other"_a, "weights"_a)
      .def("__reduce__", [](const Design& design) -> py::tuple {
        return py::make_tuple(py::type::of<Design>(), py::tuple(py::cast(design.margins())));
      });
}

}  // namespace cwboost::bindings
