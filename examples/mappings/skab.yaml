# The water pump of the Skoltech Anomaly Benchmark (Katser and Kozitsin, 2020). Each file is one part, named by its
# folder and number. Use it with --baseline 400s.
version: 1
table: { separator: ';' }
time: { column: datetime, zone: UTC }
train: skab
part: { file: '([^/]+/[^/.]+)\.csv' }
channels:
  accelerometer1: { column: Accelerometer1RMS, unit: g }
  accelerometer2: { column: Accelerometer2RMS, unit: g }
  current: { column: Current, unit: A }
  pressure: { column: Pressure, unit: bar }
  motor-temperature: { column: Temperature, unit: Cel }
  water-temperature: { column: Thermocouple, unit: Cel }
  voltage: { column: Voltage, unit: V }
  flow: { column: Volume Flow RateRMS, unit: l/min }
labels:
  status: { column: anomaly, values: { 0: healthy, 1: faulty } }
  condition: anomaly
