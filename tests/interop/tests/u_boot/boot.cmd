# Chooses between two systems by the tries that each has left.
test -n "${order}" || setenv order "A B"
test -n "${left_A}" || setenv left_A 1
test -n "${left_B}" || setenv left_B 2

setenv chosen
for slot in "${order}"; do
  if test "x${chosen}" != "x"; then
    # One has been found already.
    true
  elif test "x${slot}" = "xA"; then
    if test ${left_A} -gt 0; then
      setexpr left_A ${left_A} - 1
      setenv chosen A
    fi
  elif test "x${slot}" = "xB" && itest ${left_B} > 0; then
    setexpr left_B ${left_B} - 1
    setenv chosen B
  fi
done

if test -n "${chosen}"; then
  echo "Booting ${chosen}; ${left_A} and ${left_B} tries left"
else
  echo "No system is left"
fi
