#pragma once

#include <vector>

#include "analysis/iteration.hpp"

namespace polyloom {

/// The indices that one use of an array or rule takes.
struct Reach {
  std::vector<Affine> indices;
  NameSet inames;                     ///< The loops around the use.
  Conjunction bounds = {};            ///< On variables of the indices that are not loops.
  std::vector<Expr> conditions = {};  ///< It happens only where these hold.
  friend bool operator==(const Reach&, const Reach&) = default;
};

/// The indices that some uses take while the `fixed` inames stand still, and storage that holds
/// one value for each.
///
/// An index that takes one value needs no storage axis. One that leaves gaps gets an axis for each
/// run, so `64*a + v` with `0 <= v < 4` is stored as `[a][v]`.
class Footprint {
 public:
  struct StorageAxis {
    size_t index;   ///< Which of the uses' indices it belongs to.
    Name variable;  ///< Stands for the position along this axis, from 0.
    int64_t stride;
    Affine extent;
  };

  /// `label` names what is stored, for errors. `sweep` are the loops meant to vary. The kernel must
  /// outlive the footprint. Throws if the uses have no common bound.
  Footprint(const Kernel& kernel, const IterationSpaces& spaces, const std::vector<Reach>& reaches,
            NameSet fixed, const NameSet& sweep, Name label);

  /// Whether none of the uses ever happens. Nothing else may be asked then.
  [[nodiscard]] bool is_empty() const { return pieces_.empty(); }
  /// Slowest first.
  [[nodiscard]] const std::vector<StorageAxis>& axes() const { return axes_; }
  /// The indices that a position in the storage stands for.
  [[nodiscard]] const std::vector<Affine>& indices() const { return indices_; }

  /// Where the value for the indices `spelled` is stored. `reach` has the same indices.
  [[nodiscard]] std::vector<Expr> position_of(const std::vector<Expr>& spelled,
                                              const Reach& reach) const;

  /// One conjunction that contains the positions in use. With `box`, none of its constraints names
  /// two axes.
  [[nodiscard]] Conjunction hull(bool box) const;

  /// Whether every use meets `constraint`, over the axes' variables, at least if data lets it run.
  [[nodiscard]] bool always_meets(const Constraint& constraint) const;
  [[nodiscard]] bool depends_on_data() const;

  /// The bounds of the fixed loops that `stated` names, as far as every use meets them and `stated`
  /// does not. A halo would otherwise be copied for a tile before the first, and one after the
  /// last.
  [[nodiscard]] Conjunction missing_bounds(const Conjunction& stated) const;

  /// Picks the positions that `reaches` take out of `context`; null if that is all of them. With
  /// `by_data`, it also tests their conditions on data, and throws if it cannot.
  [[nodiscard]] Expr exact_condition(const std::vector<Reach>& reaches, const Conjunction& context,
                                     bool by_data) const;

  /// Whether all that `reach` takes is among the positions that the footprint's own uses take.
  [[nodiscard]] bool covers(const Reach& reach) const;

 private:
  /// A convex part of a use.
  struct Piece {
    std::vector<Affine> indices;
    Conjunction points;
    NameSet varying;
    std::vector<Expr> data_conditions;
    std::vector<Affine> position = {};
  };

  [[nodiscard]] std::vector<Piece> pieces_of(const Reach& reach, bool exactly) const;
  [[nodiscard]] std::optional<std::pair<int64_t, int64_t>> constant_range(
      const std::vector<Affine>& values, const Affine& anchor = {}) const;
  [[nodiscard]] std::vector<Affine> moving_anchors(const Affine& value) const;
  [[nodiscard]] std::pair<Affine, Affine> find_window(const std::vector<Affine>& values) const;
  [[nodiscard]] Affine add_axis(size_t index, std::vector<Affine> values, int64_t stride);
  [[nodiscard]] Affine add_axes(size_t index, std::vector<Affine> values);
  [[nodiscard]] std::optional<Affine> find_repeat(size_t index) const;
  [[nodiscard]] Conjunction placed(const Piece& piece) const;
  [[nodiscard]] Expr in_positions(const Piece& piece, const Expr& condition) const;
  [[nodiscard]] NameMap<Affine> positions_at(const std::vector<Affine>& position) const;
  [[nodiscard]] std::vector<Affine> position_at(const std::vector<Affine>& indices) const;

  const Kernel& kernel_;
  const IterationSpaces& spaces_;
  NameSet fixed_;  ///< With the temporaries in loop bounds that then have one value.
  Name label_;
  std::vector<Reach> reaches_;
  std::vector<Piece> pieces_;
  std::vector<StorageAxis> axes_;
  std::vector<Affine> indices_;
  std::vector<Affine> bases_;  ///< The indices at position 0.
};

/// Admits the inames and the value arguments that may be integers.
[[nodiscard]] NameFilter loops_and_parameters(const Kernel& kernel, const IterationSpaces& spaces);

}  // namespace polyloom
