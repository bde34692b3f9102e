export { DeploymentSchedule, type DeploymentScheduleArgs } from "./deployment-schedule.js";
export { EndpointSchedule, type EndpointScheduleArgs } from "./endpoint-schedule.js";
export * from "./lookups.js";
export { OnDemandConfig, type OnDemandConfigArgs } from "./on-demand-config.js";
export type {
  AppliedRoutingWindow,
  AppliedScalingWindow,
  AutoscalingArgs,
  CronWindowArgs,
  DatesExceptionArgs,
  FindingCode,
  SpanExceptionArgs,
  Status,
  TriggerArgs,
  WeeklyWindowArgs,
} from "./types.js";
