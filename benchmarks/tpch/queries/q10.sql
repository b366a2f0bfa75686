SELECT c_custkey, c_name, c_acctbal, n_name, c_address, c_phone, c_comment,
  sum(l_extendedprice * (1 - l_discount)) AS revenue
FROM customer, orders, lineitem, nation
WHERE c_custkey = o_custkey AND l_orderkey = o_orderkey AND c_nationkey = n_nationkey
  AND o_orderdate >= DATE '1993-10-01' AND o_orderdate < DATE '1994-01-01' AND l_returnflag = 'R'
GROUP BY ALL
ORDER BY revenue DESC, c_custkey
LIMIT 20
