"""usage: mpirun -n 4 keyfold-submit pair_rdd_tour.py

The PySpark lesson on pair RDDs, as it runs on Spark. pair_rdd_tour.c is the same in C.
Results of hash shuffles are sorted, since their order depends on the number of partitions.
"""

from pyspark import SparkContext

sc = SparkContext(appName="pair_rdd_tour")

print(sc.parallelize([("Sam", 23), ("Mary", 34), ("Peter", 25)]).collect())

lines = sc.parallelize(["Sam 23", "Mary 34", "Peter 25"])
print(lines.map(lambda s: tuple(s.split(" "))).collect())

goals = [("Messi", 23), ("Ronaldo", 34), ("Neymar", 22), ("Messi", 24)]
totals = sc.parallelize(goals).reduceByKey(lambda x, y: x + y)
print(sorted(totals.collect()))

print(totals.map(lambda x: (x[1], x[0])).sortByKey(ascending=False).collect())

airports = [("US", "JFK"), ("UK", "LHR"), ("FR", "CDG"), ("US", "SFO")]
for country, codes in sorted(sc.parallelize(airports).groupByKey().collect()):
    print(country, list(codes))

ages = [("Messi", 34), ("Ronaldo", 32), ("Neymar", 24)]
incomes = [("Ronaldo", 80), ("Neymar", 120), ("Messi", 100)]
print(sorted(sc.parallelize(ages).join(sc.parallelize(incomes)).collect()))
