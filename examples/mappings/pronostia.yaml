# Bearings run to failure on FEMTO-ST's PRONOSTIA rig (Nectoux et al., IEEE PHM 2012), as tables with one row for each
# 10 s snapshot. Each file is one part. Use it with --baseline 15m.
version: 1
time: { column: time_s, format: seconds, origin: 2012-01-01T00:00:00Z }
train: pronostia
channels:
  # The two accelerometers sit on one bearing, and each is a point.
  horizontal.temperature: { column: temp_c, unit: Cel }
  horizontal.vibration: { column: h_rms_g, unit: g }
  horizontal.impact: { column: h_peak_g, unit: dB, decibelsOver: 0.001 }
  vertical.vibration: { column: v_rms_g, unit: g }
  vertical.impact: { column: v_peak_g, unit: dB, decibelsOver: 0.001 }
